#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "executor/layout.hpp"

namespace stockade::executor {

/// One of the host's files or trees that Landlock lets a sandbox without mounts use.
struct Opening {
    enum class Kind : std::uint8_t { list, read, write };

    Kind kind{};
    std::string path;  ///< Free of symlinks.
};

/// What comes closest to `layout` where nothing can be mounted, and nothing taken out of an opened tree. A readable
/// tree with a denied path in it is opened entry by entry, a private folder where it really is, and what is read-only
/// in a writable tree is writable. Throws if a writable tree holds a denied path. Looks at the disk.
std::vector<Opening> plan_openings(const Layout& layout);

}  // namespace stockade::executor
