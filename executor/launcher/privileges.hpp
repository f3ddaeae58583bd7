#pragma once

namespace stockade::executor {

/// Gives up every capability, and every way to regain one by exec, even as root.
void drop_privileges();

/// Installs the seccomp allowlist. Needs `drop_privileges` first.
void filter_system_calls();

}  // namespace stockade::executor
