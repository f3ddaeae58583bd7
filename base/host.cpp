#include "base/host.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdio>
#include <memory>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"

namespace stockade::base {
namespace {

/// From /etc/passwd itself: getpwuid loads NSS modules, which a static program cannot do safely.
std::string listed_home() {
    const auto close = [](std::FILE* stream) { std::fclose(stream); };
    const std::unique_ptr<std::FILE, decltype(close)> file{std::fopen("/etc/passwd", "re")};
    while (const passwd* user = file ? ::fgetpwent(file.get()) : nullptr) {
        if (user->pw_uid == ::getuid()) return user->pw_dir;
    }
    return "";
}

}  // namespace

Host Host::current() {
    Host host;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
            host.environment.emplace(text.substr(0, equals), text.substr(equals + 1));
        }
    }
    std::string home{host.variable("HOME").value_or("")};
    if (!home.starts_with('/')) home = listed_home();
    if (!home.starts_with('/')) throw Error{"cannot find the home directory: set HOME"};
    host.home = real_path(home);
    return host;
}

std::optional<std::string_view> Host::variable(std::string_view name) const {
    const auto found = environment.find(name);
    if (found == environment.end()) return std::nullopt;
    return found->second;
}

std::string Host::xdg_directory(std::string_view kind, std::string_view fallback) const {
    const std::string_view chosen = variable(fmt::format("XDG_{}_HOME", kind)).value_or("");
    return chosen.starts_with('/') ? normal_path(chosen) : join_path(home, fallback);
}

std::string Host::config_directory() const {
    return join_path(xdg_directory("CONFIG", ".config"), "stockade");
}

std::string Host::state_directory() const {
    return join_path(xdg_directory("STATE", ".local/state"), "stockade");
}

std::string Host::cache_directory() const {
    return join_path(xdg_directory("CACHE", ".cache"), "stockade");
}

}  // namespace stockade::base
