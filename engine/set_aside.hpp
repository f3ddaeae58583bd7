#pragma once

#include <string>

namespace stockade::engine {

/// Something that the run planted to be run later, and that was moved out of the way.
struct SetAside {
    std::string what;  ///< A path in the workspace, or a git setting.
    std::string kept_at;
};

}  // namespace stockade::engine
