#pragma once

#include <linux/filter.h>

#include <span>
#include <vector>

#include "base/fd.hpp"

namespace stockade::executor {

/// Gives up every capability, and every way to regain one by exec, even as root.
void drop_privileges();

/// Its two halves. The first is the slower, and leaves this process the capabilities that it has.
void forbid_new_privileges();
void drop_capabilities();

/// Installs the seccomp allowlist. It holds for this thread and what it starts. Needs `forbid_new_privileges` first.
void filter_system_calls();

/// Completes a filter, so that it refuses or leaves to a broker what that Landlock ABI cannot judge.
std::vector<sock_filter> fill_blanks(std::span<const sock_filter> form, int landlock_abi, bool has_broker);

/// Installs the filter for a sandbox without namespaces, and returns where a broker gets its calls. A process can have
/// only one broker: under another already, it gets none, and those calls are refused.
base::Fd filter_system_calls_on_host(int landlock_abi);

}  // namespace stockade::executor
