#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/path.hpp"
#include "engine/guard/review.hpp"

namespace stockade::engine {
namespace {

using base::FileType;

bool holds(const std::vector<Link>& links, const Link& link) {
    return std::find(links.begin(), links.end(), link) != links.end();
}

/// Resolves a path after making its folders searchable again.
Place look_again(const std::string& path) {
    Folder::open(Resolver{}.resolve(path).real);
    return Resolver{}.resolve(path);
}

void restore_links(const Place& before, Quarantine& quarantine) {
    for (const Link& link : before.links) {
        if (base::read_link(link.path) == link.target) continue;
        quarantine.take(link.path);
        put_back(link.path, {FileType::symlink, link.target});
    }
}

void repair(const Place& before, Quarantine& quarantine) {
    look_again(before.path);
    restore_links(before, quarantine);
    Place now = look_again(before.path);
    const auto added =
        std::find_if(now.links.begin(), now.links.end(), [&](const Link& link) { return !holds(before.links, link); });
    if (added != now.links.end()) {
        quarantine.take(added->path);
        restore_links(before, quarantine);
        now = look_again(before.path);
    }
    if (now.exists && (!before.exists || now.real != before.real)) quarantine.take(now.real);
}

}  // namespace

void review_places(const Baseline& baseline, Quarantine& quarantine) {
    Resolver resolver;
    for (const Baseline::Watched& watched : baseline.watched) {
        const Place& before = watched.place;
        const Place now = resolver.resolve(before.path);
        if (now.links == before.links && (before.exists || !now.exists)) continue;
        if (!watched.identity.empty() && watched.identity == identity_of(before.path)) continue;
        const auto is_inside = [&](const std::string& granted) { return base::is_within(granted, before.real); };
        if (now.links == before.links && std::any_of(baseline.granted.begin(), baseline.granted.end(), is_inside))
            continue;
        quarantine.attempt(before.path, [&] { repair(before, quarantine); });
    }
    // A root that cannot be searched would hide it.
    if (!baseline.root.empty() && ::access(baseline.root.c_str(), X_OK) != 0) Folder::open(baseline.root);
    if (!baseline.root.empty() && git::looks_like_git_directory(baseline.root)) {
        const std::string head = base::join_path(baseline.root, "HEAD");
        quarantine.attempt(head, [&] { quarantine.take(head); });
    }
}

std::string identity_of(const std::string& path) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) return "";
    return fmt::format("{} {}.{}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

}  // namespace stockade::engine
