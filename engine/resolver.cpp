#include "engine/resolver.hpp"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"

namespace stockade::engine {
namespace {

constexpr int max_links = 40;  // The kernel's own limit.

}  // namespace

Place Resolver::resolve(std::string_view path) {
    int links_left = max_links;
    Place place = follow(path, links_left);
    place.path = path;
    return place;
}

Place Resolver::follow(std::string_view path, int& links_left) {
    if (path == "/" || !path.starts_with('/') || path.size() >= PATH_MAX) return {.real = "/", .exists = path == "/"};
    const std::string_view parent = base::parent_path(path);
    auto known = folders_.find(parent);
    if (known == folders_.end()) known = folders_.emplace(parent, follow(parent, links_left)).first;
    const Place& folder = known->second;

    const std::string_view name = base::file_name(path);
    if (name.empty() || name == ".") return folder;
    Place place{.exists = folder.exists, .links = folder.links};
    place.real = name == ".." ? std::string{base::parent_path(folder.real)} : base::join_path(folder.real, name);
    if (name == ".." || !place.exists) return place;

    const std::optional<std::string> target = base::read_link(place.real);
    if (!target) {
        place.exists = errno != ENOENT && errno != ENOTDIR;
        return place;
    }
    place.links.push_back({place.real, *target});
    if (--links_left < 0) {
        place.exists = false;
        return place;
    }
    Place beyond = follow(base::join_path(folder.real, *target), links_left);
    // Links that name each other could otherwise double the list at every step.
    if (beyond.links.size() > max_links) beyond.links.resize(max_links);
    beyond.links.insert(beyond.links.begin(), place.links.begin(), place.links.end());
    return beyond;
}

std::string current_directory() {
    std::array<char, PATH_MAX> path;
    if (::getcwd(path.data(), path.size()) == nullptr) base::throw_errno("find", "the current directory");
    return path.data();
}

}  // namespace stockade::engine
