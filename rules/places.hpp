#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/host.hpp"

/// The one list of places that both screening and the sandbox go by.
namespace stockade::rules {

/// The folders of the system that the sandbox shows read-only, if they exist. Of /var, only what tools read.
std::span<const std::string_view> system_directories();

/// Whether the path `rest` below `folder` is known to be of no interest. The two lists below may leave such paths out.
using Omission = std::function<bool(std::string_view folder, std::string_view rest)>;

/// Absolute paths of files and folders that hold secrets. No grant of a folder above them uncovers them.
std::vector<std::string> credential_paths(const base::Host& host, const Omission& omits = {});

/// Absolute paths, outside any workspace, of what runs later unconfined: shell start-up files, cron, git's and the
/// agent hosts' settings, stockade's own folders. No grant of a folder above them makes them writable.
std::vector<std::string> startup_paths(const base::Host& host, const Omission& omits = {});

/// The same for a workspace, relative to its root: stockade.toml, .envrc, .claude and the like. Without `.git`.
std::span<const std::string_view> protected_workspace_entries();

/// Whether a key of git's configuration is on the allowlist of those that name no program and redirect nothing.
/// `key` is "section.name" or "section.subsection.name", in any case.
bool is_harmless_git_setting(std::string_view key, std::string_view value);

/// What the sandbox shows read-only outside the system folders so that tools work: the installations behind PATH
/// (pyenv, nvm, cargo, conda), the interpreter of the workspace's virtual environment, package stores.
/// Never home itself or one of its ancestors, and nothing that a link in the workspace chose. Looks at the disk.
std::vector<std::string> toolchain_paths(const base::Host& host, const std::string& workspace);

/// Where Cargo and Go keep the user's downloaded packages. These may not exist.
std::string cargo_home(const base::Host& host);
std::string go_module_cache(const base::Host& host);

}  // namespace stockade::rules
