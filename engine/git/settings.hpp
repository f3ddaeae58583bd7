#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/host.hpp"
#include "engine/git/repository.hpp"

namespace stockade::engine::git {

/// What the sandbox needs to know of git's configuration.
struct Settings {
    /// The user's own settings without those that can hold a secret or need one, as files by path. Each is named for
    /// its content, so runs can share them.
    std::map<std::string, std::string> copies;
    std::string global;                   ///< The copy that stands for ~/.gitconfig; empty if none is needed.
    std::vector<std::string> needed;      ///< What the user's settings name, such as the list of ignored files.
    std::vector<std::string> runs_later;  ///< Hooks folders and included files, which may be in the work tree.
    bool may_sign = false;                ///< Some setting is about signing.
};

/// Reads the user's configuration and the repository's. `copies_folder` is where the copies are to go.
Settings read_settings(const base::Host& host, const std::string& workspace,
                       const std::optional<Repository>& repository, const std::string& copies_folder);

/// Writes the copies that are not there yet. One that starts with `#!` is executable.
void write_copies(const Settings& settings);

}  // namespace stockade::engine::git
