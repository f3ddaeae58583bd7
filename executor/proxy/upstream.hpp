#pragma once

#include <optional>
#include <string>

#include "base/host.hpp"
#include "executor/proxy/address.hpp"

namespace stockade::executor::proxy {

/// A proxy that the caller itself has to go through.
struct Upstream {
    enum class Protocol { http, https, socks5 };

    Protocol protocol = Protocol::http;
    Target server;
    std::string user, password;

    /// The value for Proxy-Authorization; empty without a user.
    [[nodiscard]] std::string authorization() const;
};

enum class Traffic { plain_http, tunnel };

/// Follows http_proxy (for plain HTTP), https_proxy (for tunnels), all_proxy and no_proxy, in either case.
/// Throws if the variable that applies cannot be used, and never quotes it.
std::optional<Upstream> choose_upstream(const base::Environment& environment, const Target& target, Traffic traffic);

}  // namespace stockade::executor::proxy
