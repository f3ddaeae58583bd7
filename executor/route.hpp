#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace stockade::executor {

/// What the host has at one path, without following a final symlink.
struct Entry {
    enum class Kind {
        missing,
        unreachable,  ///< Its directory cannot be searched.
        directory,
        file,
        device,
        symlink,
    };

    Kind kind = Kind::missing;
    std::string target;  ///< Of a symlink.
};

using Probe = std::function<Entry(const std::string& path)>;

/// The probe that looks at the real disk.
Entry probe_host(const std::string& path);

struct Link {
    std::string path, target;
};

/// Where a path leads on the host, and what has to exist for it to lead there in the sandbox too.
struct Route {
    std::string path;  ///< Free of symlinks. If the end is unreachable, the directory that is in the way.
    Entry::Kind kind = Entry::Kind::directory;
    std::vector<Link> links;
    std::vector<std::string> detours;  ///< Directories that it leaves again by `..`.
};

/// Resolves absolute paths as the kernel would, and probes each component only once.
class Router {
public:
    explicit Router(Probe probe) : probe_{std::move(probe)} {}

    Route follow(std::string_view path);
    const Entry& entry(const std::string& path);

private:
    Probe probe_;
    std::unordered_map<std::string, Entry> seen_;
};

}  // namespace stockade::executor
