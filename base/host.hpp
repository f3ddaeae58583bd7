#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

namespace stockade::base {

using Environment = std::map<std::string, std::string, std::less<>>;

/// The caller's side of the machine, as a value that tests can make up.
struct Host {
    std::string home;  ///< A real path.
    Environment environment;

    /// This process's own. Throws if it has no home directory.
    static Host current();

    [[nodiscard]] std::optional<std::string_view> variable(std::string_view name) const;

    /// $XDG_<kind>_HOME if it is absolute, else `fallback` under home.
    [[nodiscard]] std::string xdg_directory(std::string_view kind, std::string_view fallback) const;

    /// stockade's own folders. They may not exist yet.
    [[nodiscard]] std::string config_directory() const;
    [[nodiscard]] std::string state_directory() const;
    [[nodiscard]] std::string cache_directory() const;
};

}  // namespace stockade::base
