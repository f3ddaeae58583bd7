#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "base/host.hpp"

namespace stockade::executor {

/// In a sandbox with a network, `$STOCKADE_CONNECT HOST PORT` joins its stdin and stdout to a connection through the
/// proxy, as ssh's ProxyCommand wants. A refusal goes to stderr, with exit status 1.
inline constexpr const char* connect_variable = "STOCKADE_CONNECT";

/// A secret that stays outside. The proxy sets `header` to `value` in each request for `host`, over TLS that it
/// terminates, or over plain HTTP if the host's address is loopback.
/// In that host's responses the exact bytes of `secret` become `placeholder`. That misses a secret that the server
/// encodes, compresses unasked, gives out in ranges, or splits between two reads of a WebSocket.
struct Credential {
    std::string host;  ///< As an entry of `Network::allow`, which has to grant it too.
    std::string header;
    std::string value;
    std::string secret;       ///< The part of `value` that may never enter the sandbox, not even in a response.
    std::string placeholder;  ///< What the sandbox has instead.
};

/// A port on the host's loopback that leads to one on the sandbox's.
struct PublishedPort {
    std::uint16_t host = 0;
    std::uint16_t sandbox = 0;
};

/// What a sandbox can reach. If it is all empty, there is no proxy and no network.
struct Network {
    /// HOST or HOST:PORT in lower case. `*.` stands for any subdomain, and a host without a port for any port.
    /// `localhost:PORT` appears on the sandbox's own loopback. A private address has to be granted as an address.
    std::vector<std::string> allow;
    std::map<std::string, std::string> resolve;  ///< Pins a name to an address, which is then accepted for it.
    std::vector<Credential> credentials;
    std::vector<PublishedPort> published;
    /// The caller's own variables, for its upstream proxy (https_proxy, no_proxy, ...) and its trusted certificates.
    base::Environment callers_environment;

    [[nodiscard]] bool is_off() const { return allow.empty() && published.empty(); }
};

/// A connection that the proxy refused.
struct Refusal {
    std::string target;  ///< HOST:PORT
    std::string reason;  ///< A clause for the user.
    std::string grant;   ///< The entry of `allow` that would let it through; empty if none would.
};

}  // namespace stockade::executor
