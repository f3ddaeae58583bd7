#include "executor/route.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::executor {
namespace {

using Kind = Entry::Kind;

constexpr std::size_t max_links = 40;  // The kernel's own limit.

}  // namespace

Entry probe_host(const std::string& path) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) < 0) {
        if (errno == ENOENT || errno == ENOTDIR) return {Kind::missing};
        return {Kind::unreachable};
    }
    if (S_ISDIR(status.st_mode)) return {Kind::directory};
    if (S_ISCHR(status.st_mode) || S_ISBLK(status.st_mode)) return {Kind::device};
    if (!S_ISLNK(status.st_mode)) return {Kind::file};
    auto target = base::read_link(path);
    return target ? Entry{Kind::symlink, std::move(*target)} : Entry{Kind::unreachable};
}

const Entry& Router::entry(const std::string& path) {
    const auto found = seen_.find(path);
    return (found != seen_.end() ? found : seen_.emplace(path, probe_(path)).first)->second;
}

Route Router::follow(std::string_view path) {
    if (!path.starts_with('/') || path.find('\0') != std::string_view::npos) {
        throw base::Error{fmt::format("the sandbox needs an absolute path, not '{}'", base::printable(path))};
    }
    Route route{.path = "/"};
    route.path.reserve(path.size());
    std::string pending{path};
    for (std::size_t at = 0; at < pending.size();) {
        const std::size_t end = std::min(pending.find('/', at), pending.size());
        const std::string_view name = std::string_view{pending}.substr(at, end - at);
        at = end + 1;
        if (name.empty() || name == ".") continue;
        if (route.kind != Kind::directory) route.kind = Kind::missing;
        if (name == "..") {
            if (route.kind == Kind::directory) route.detours.push_back(route.path);
            route.path.resize(base::parent_path(route.path).size());
            continue;
        }
        const std::size_t parent_size = route.path.size();
        route.path.append(parent_size > 1 ? "/" : "").append(name);
        if (route.kind == Kind::missing) continue;
        const Entry& found = entry(route.path);
        if (found.kind == Kind::unreachable) {
            route.path.resize(parent_size);
            route.kind = Kind::unreachable;
            break;
        }
        if (found.kind != Kind::symlink || route.links.size() == max_links) {
            route.kind = found.kind == Kind::symlink ? Kind::missing : found.kind;
            continue;
        }
        route.links.push_back({route.path, found.target});
        route.path.resize(parent_size);
        if (found.target.starts_with('/')) route.path = "/";
        pending.replace(0, end, found.target);
        at = 0;
    }
    return route;
}

}  // namespace stockade::executor
