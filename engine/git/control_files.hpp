#pragma once

#include <map>
#include <string>

#include "engine/guard/folder.hpp"

namespace stockade::engine::git {

/// Whether git would take the folder itself for a repository, and so read a file `config` in it.
bool looks_like_git_directory(const std::string& path);

/// By absolute path.
using ControlFiles = std::map<std::string, FileState>;

/// Reads what can make git run a program or look elsewhere, after gitrepository-layout(5), in a git directory and in
/// those of its submodules and worktrees. Links, and whatever stands in place of a folder, are listed too, as is
/// `directory` itself if it is a file or a link. Follows no link, and never blocks.
ControlFiles read_control_files(const std::string& directory);

}  // namespace stockade::engine::git
