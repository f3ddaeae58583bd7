#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executor/proxy/egress.hpp"
#include "executor/proxy/http.hpp"

namespace stockade::executor::proxy {

/// Serves the HTTP requests of one client. Each is checked, and then it and its response are written anew, so that
/// neither side can disagree with us on where a message ends.
class Forwarder {
public:
    /// For a client that knows that it talks to a proxy.
    Forwarder(Egress& egress, Stream& client) : egress_{egress}, client_{client} {}

    /// For one that believes that it talks to `target`. `server` is a tunnel to there, on which nothing has been said.
    Forwarder(Egress& egress, Stream& client, const Target& target, bool secure, Connection server);

    /// Until the connection ends, or until the client asks to CONNECT to the target that is returned.
    /// A failure is answered, unless a response has begun.
    Task<std::optional<Target>> serve();

private:
    struct Origin {
        Target target;
        bool secure = false;

        bool operator==(const Origin&) const = default;
    };

    Task<> read_request();
    Task<> watch_idle_server();
    Task<> exchange();
    Origin locate_request();
    Task<> reach(Origin origin);
    void rewrite_request();
    Task<> send_request();
    Task<> read_response();
    Task<> relay_response();

    Egress& egress_;
    Stream& client_;
    bool in_tunnel_ = false;
    Origin origin_;
    Connection server_;
    bool server_is_used_ = false;

    /// The state of one request and its response.
    struct Exchange {
        std::optional<http::Request> request;
        http::Response response;
        std::string upgrade;  ///< The protocol that the client asked for.
        std::vector<const Credential*> credentials;
        bool keeps_alive = false;
        bool reuses_server = false;
        bool is_understood = false, is_sent = false, is_answered = false;
    } current_;
};

}  // namespace stockade::executor::proxy
