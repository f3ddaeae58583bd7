#include "engine/exposure.hpp"

#include <sys/statvfs.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::engine {
namespace {

using executor::Access;
using executor::PathRule;

/// As under a sandbox around this one.
bool is_mounted_read_only(const std::string& path) {
    struct statvfs filesystem {};
    return ::statvfs(path.c_str(), &filesystem) == 0 && (filesystem.f_flag & ST_RDONLY) != 0;
}

/// The writable tree that would leave a read-only rule without effect.
const PathRule* tree_exposing(const PathRule& rule, const std::vector<PathRule>& rules) {
    if (rule.access != Access::read || !rule.source.empty()) return nullptr;
    const auto tree = std::ranges::find_if(rules, [&](const PathRule& other) {
        return other.access == Access::write && other.source.empty() && base::is_within(rule.path, other.path);
    });
    const bool is_exposed = tree != rules.end() && base::file_type(rule.path) != base::FileType::missing &&
                            !is_mounted_read_only(rule.path);
    return is_exposed ? &*tree : nullptr;
}

bool holds(const std::vector<Place>& places, const std::string& path) {
    return std::ranges::any_of(places, [&](const Place& place) { return place.real == path; });
}

}  // namespace

void watch_exposed_paths(const Setup& setup, const Site& site, std::string_view backend, Plan& plan) {
    Watchlist& watchlist = plan.watchlist;
    const std::string repository = site.repository ? site.repository->common : "";
    for (const PathRule& rule : plan.spec.paths) {
        const PathRule* tree = tree_exposing(rule, plan.spec.paths);
        if (tree == nullptr) continue;
        const bool is_protected =
            holds(site.runs_later, rule.path) || std::ranges::count(setup.policy.files, rule.path) > 0;
        const auto names_it = [&](const auto& entry) {
            return entry.value == rule.path && !entry.origin.starts_with("--");
        };
        if (base::is_within(rule.path, repository)) {
            if (std::ranges::count(watchlist.git_directories, repository) == 0) {
                watchlist.git_directories.push_back(repository);
            }
        } else if (is_protected && base::is_within(rule.path, setup.context.workspace) &&
                   (!holds(site.own, rule.path) || base::file_type(rule.path) == base::FileType::regular)) {
            watchlist.exposed.push_back(rule.path);
        } else if (is_protected || holds(site.own, rule.path) ||
                   std::ranges::any_of(setup.policy.filesystem.read, names_it)) {
            throw base::Error{fmt::format(
                "the {} backend cannot keep {} read-only while {} is writable; make less writable, or use the native "
                "backend (see 'stockade doctor')",
                backend, base::printable(rule.path), base::printable(tree->path))};
        }
    }
    // The review of a repository takes the folders of hooks that exist for read-only.
    for (const Place& place : site.runs_later) {
        const bool is_hooks = place.real != repository && base::is_within(place.real, repository) &&
                              base::file_name(place.path) != ".git";
        if (is_hooks && std::ranges::count(watchlist.granted, place.real) == 0 &&
            tree_exposing({place.real}, plan.spec.paths) != nullptr) {
            watchlist.exposed.push_back(place.real);
        }
    }
}

}  // namespace stockade::engine
