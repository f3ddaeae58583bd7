#include "base/path.hpp"

#include <algorithm>

#include "base/link_reader.hpp"

namespace stockade::base {
namespace {

constexpr int max_links = 40;  // The kernel's own limit.

std::string walk(std::string pending, int links_left) {
    std::string done;
    done.reserve(pending.size());
    LinkReader links;
    for (std::size_t at = 0; at < pending.size();) {
        const std::size_t end = std::min(pending.find('/', at), pending.size());
        const std::string_view name = std::string_view{pending}.substr(at, end - at);
        at = end + 1;
        if (name.empty() || name == ".") continue;
        if (name == "..") {
            done.resize(done.empty() ? 0 : done.rfind('/'));
            continue;
        }
        const std::size_t parent_size = done.size();
        done.append("/").append(name);
        if (const auto target = links_left > 0 ? links.read(done) : std::nullopt) {
            --links_left;
            done.resize(target->starts_with('/') ? 0 : parent_size);
            pending = *target + pending.substr(end);
            at = 0;
        }
    }
    return done.empty() ? "/" : done;
}

}  // namespace

std::string join_path(std::string_view directory, std::string_view path) {
    if (path.starts_with('/')) return std::string{path};
    const bool needs_slash = !path.empty() && !directory.ends_with('/');
    std::string joined(directory.size() + (needs_slash ? 1 : 0) + path.size(), '/');
    directory.copy(joined.data(), directory.size());
    path.copy(joined.data() + joined.size() - path.size(), path.size());
    return joined;
}

std::string normal_path(std::string_view path) {
    return walk(std::string{path}, 0);
}

std::string real_path(std::string_view path) {
    return walk(std::string{path}, max_links);
}

std::string expand_home(std::string_view path, std::string_view home) {
    if (path != "~" && !path.starts_with("~/")) return std::string{path};
    return std::string{home}.append(path.substr(1));
}

}  // namespace stockade::base
