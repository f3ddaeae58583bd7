#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/git/control_files.hpp"
#include "engine/resolver.hpp"

namespace stockade::engine {

/// How things stood before a run. It is stored, so that another process can make the comparison.
struct Baseline {
    struct Watched {
        Place place;
        /// If set, the path is there, but an earlier run that is still going has to answer for it. It is this run's
        /// only if it no longer has this identity.
        std::string identity;
    };

    std::string root;  ///< The workspace, if it must not become a git directory.
    std::vector<Watched> watched;
    std::vector<std::string> git_directories;
    git::ControlFiles git_files;
    std::vector<std::string> granted;
    std::vector<std::string> exposed;
    git::ControlFiles exposed_files;  ///< What was at and below those paths.
};

std::string serialize(const Baseline& baseline);

/// Nothing if the bytes are cut short, damaged or of another version.
std::optional<Baseline> parse_baseline(std::string_view bytes);

}  // namespace stockade::engine
