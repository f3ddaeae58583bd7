#pragma once

#include <span>
#include <string>

#include "base/fd.hpp"
#include "executor/openings.hpp"

namespace stockade::executor {

/// The rules by which a process reads only below `root`, and writes only below `writable`, which are paths within that.
base::Fd make_path_rules(int abi, const base::Fd& root, std::span<const std::string> writable);

/// Confines this process with Landlock, as far as that ABI goes: it keeps to `rules`, and reaches no signal or socket
/// of an outsider. Each of `descriptors` can be opened again through /dev/fd, for the access that it has. Throws if one
/// is a directory.
void restrict_paths(int abi, base::Fd rules, std::span<const int> descriptors);

/// The same among the host's own files, of which it can use only `openings`.
void restrict_host_paths(int abi, std::span<const Opening> openings, std::span<const int> descriptors);

/// Lets this process signal only its descendants. Needs `abi_with_scopes`.
void restrict_signals();

}  // namespace stockade::executor
