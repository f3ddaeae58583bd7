#pragma once

#include <string>
#include <vector>

#include "engine/resolver.hpp"

namespace stockade::engine {

/// What a run could plant that would run later, outside the sandbox.
struct Watchlist {
    std::string root;            ///< The workspace, if it is writable: it must not become a git directory.
    std::vector<Place> places;   ///< Protected paths that are missing, or that lie behind a writable link.
    std::vector<Place> covered;  ///< Those that a mount protects, unless another run takes them away.
    std::vector<std::string> git_directories;  ///< Those that are writable, or could be made.
    std::vector<std::string> granted;          ///< What the policy or an approval made writable by its own name.
    std::vector<std::string> exposed;          ///< Protected paths that exist, and that the backend leaves writable.
};

}  // namespace stockade::engine
