#pragma once

#include <span>
#include <string>

namespace stockade::executor {

/// Confines this process with Landlock, as far as the running kernel's goes: it reads only below the current root,
/// writes only below `writable`, and reaches no signal or socket of an outsider. Each of `descriptors` can be opened
/// again through /dev/fd, for the access that it has. Throws if one is a directory, or if there is no Landlock.
void restrict_paths(std::span<const std::string> writable, std::span<const int> descriptors);

}  // namespace stockade::executor
