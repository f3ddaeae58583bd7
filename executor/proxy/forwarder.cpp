#include "executor/proxy/forwarder.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "executor/proxy/body.hpp"

namespace stockade::executor::proxy {
namespace {

using Kind = http::Framing::Kind;

constexpr std::chrono::seconds idle_time{120};
constexpr int switching_protocols = 101;
constexpr int proxy_login_required = 407;

}  // namespace

Forwarder::Forwarder(Egress& egress, Stream& client, const Target& target, bool secure, Connection server)
    : egress_{egress}, client_{client}, in_tunnel_{true}, origin_{target, secure}, server_{std::move(server)} {}

Task<std::optional<Target>> Forwarder::serve() {
    std::string answer;
    try {
        do {
            current_ = Exchange();
            co_await either(read_request(), pause(idle_time));
            if (!current_.request) break;
            if (current_.request->method == "CONNECT") {
                std::optional<Target> target = parse_target(current_.request->target);
                if (in_tunnel_ || !target || target->port == 0)
                    throw base::Error{"CONNECT needs a proxy and HOST:PORT"};
                co_return target;
            }
            co_await exchange();
        } while (current_.keeps_alive);
    } catch (const Refused& refusal) {
        answer = http::error_response(403, refusal.what());
    } catch (const base::Error& error) {
        // A kept connection may close just as it is used again. Clients retry if theirs does the same.
        if (current_.is_answered || current_.reuses_server) throw;
        answer = http::error_response(current_.is_understood ? 502 : 400, error.what());
    }
    co_await client_.write(answer);
    co_return std::nullopt;
}

Task<> Forwarder::read_request() {
    if (server_.stream) co_await either(client_.await_data(), watch_idle_server());
    co_await client_.await_data();
    if (client_.pending().empty()) co_return;
    const std::string head = co_await client_.take_through(http::end_of_head, http::longest_head);
    current_.request = http::parse_request(head);
}

/// A server that speaks out of turn is about to close, if it has not yet.
Task<> Forwarder::watch_idle_server() {
    bool is_spent = false;
    try {
        co_await server_.stream->await_data();
        is_spent = true;
    } catch (const base::Error&) {
        is_spent = client_.pending().empty();  // Or else this was cancelled.
    }
    if (is_spent) server_.stream.reset();
}

Task<> Forwarder::exchange() {
    const Origin origin = locate_request();
    current_.is_understood = true;
    co_await reach(origin);
    rewrite_request();
    co_await either(send_request(), relay_response());
    if (current_.response.status == switching_protocols) {
        Stream& server = *server_.stream;
        co_await both(pump(client_, server), pump_scrubbed(server, client_, current_.credentials));
        current_.keeps_alive = false;
    }
    if (!current_.is_sent) current_.keeps_alive = false;
    if (!current_.response.keeps_alive() || !current_.keeps_alive) server_.stream.reset();
}

/// Leaves the request with a Host field, and its target in origin form.
Forwarder::Origin Forwarder::locate_request() {
    http::Request& request = current_.request.value();
    Origin origin = origin_;
    std::string authority = origin.target.text();
    if (!in_tunnel_) {
        const http::Url url = http::parse_url(request.target);
        origin = {url.target, url.secure};
        authority = url.authority;
        request.target = url.path;
    } else if (!request.target.starts_with('/') && request.target != "*") {
        throw base::Error{"a request in a tunnel needs a path, not a whole URL"};
    }
    if (!http::is_addressed_to(request, origin.target)) {
        egress_.refuse({origin.target.text(), "the request's Host header names another host"});
    }
    if (in_tunnel_ && !request.fields.all("Host").empty()) authority = request.fields.all("Host").front();
    request.fields.set_host(authority);
    return origin;
}

Task<> Forwarder::reach(Origin origin) {
    if (!server_.stream || origin != origin_) {
        const Traffic traffic = origin.secure || in_tunnel_ ? Traffic::tunnel : Traffic::plain_http;
        server_ = co_await egress_.dial(origin.target, traffic);
        server_is_used_ = false;
        origin_ = origin;
    }
    current_.reuses_server = std::exchange(server_is_used_, true);
    if (origin.secure && !current_.reuses_server) co_await egress_.secure(server_, origin.target);
}

void Forwarder::rewrite_request() {
    http::Request& request = current_.request.value();
    http::Fields& fields = request.fields;
    const std::string host{fields.all("Host").front()};
    current_.keeps_alive = request.keeps_alive();
    if (fields.lists("Connection", "upgrade") && request.framing.kind == Kind::none) {
        for (const std::string_view protocol : fields.all("Upgrade")) current_.upgrade = protocol;
    }
    fields.prepare_for_next_hop(request.framing);
    fields.set_host(host);  // Connection may have named it.

    // Scrubbed even where none is sent: the server may remember one from an earlier request.
    current_.credentials = egress_.credentials_for(origin_.target);
    if (base::to_lower(request.method) == "trace" && (!current_.credentials.empty() || server_.forwarder)) {
        egress_.refuse({origin_.target.text(), "TRACE would send a credential back"});
    }
    if (!current_.credentials.empty()) {
        // The scrubber sees through neither compression nor HTTP/2.
        fields.set("Accept-Encoding", "identity");
        fields.remove("Sec-WebSocket-Extensions");
        if (base::to_lower(current_.upgrade) != "websocket") current_.upgrade.clear();
    }
    if (server_.is_private) {
        for (const Credential* credential : current_.credentials) fields.set(credential->header, credential->value);
    }
    if (!current_.upgrade.empty()) {
        fields.add("Connection", "Upgrade");
        fields.add("Upgrade", current_.upgrade);
    }
    if (server_.forwarder) {
        request.target = fmt::format("http://{}{}", host, request.target);
        const std::string login = server_.forwarder->authorization();
        if (!login.empty()) fields.add("Proxy-Authorization", login);
    }
}

/// Ends only by failing: the response decides when an exchange is over.
Task<> Forwarder::send_request() {
    const http::Request& request = current_.request.value();
    BodyWriter writer{*server_.stream, request.framing.kind};
    co_await server_.stream->write(request.text());
    try {
        co_await copy_body(client_, request.framing, writer);
        current_.is_sent = true;
    } catch (const base::Error&) {
        if (!writer.was_interrupted()) throw;  // A server may answer, and close, before it has read everything.
    }
    co_await wait_until_cancelled();
}

/// Passes on the interim responses, and stops after the head of the final one.
Task<> Forwarder::read_response() {
    const http::Request& request = current_.request.value();
    http::Response& response = current_.response;
    for (;;) {
        const std::string head = co_await server_.stream->take_through(http::end_of_head, http::longest_head);
        response = http::parse_response(head, request.method);
        if (response.status >= 200 || response.status == switching_protocols) break;
        response.fields.prepare_for_next_hop(response.framing);
        const std::string interim = Scrubber{current_.credentials}.finish(response.text());
        if (!request.is_1_0) co_await client_.write(interim);
    }
    if (response.status == switching_protocols && current_.upgrade.empty()) {
        throw base::Error{"the server switched protocols unasked"};
    }
    if (response.status == proxy_login_required && server_.forwarder) {
        throw base::Error{"the upstream proxy refused the login"};
    }
}

Task<> Forwarder::relay_response() {
    co_await read_response();
    const http::Response& original = current_.response;
    http::Response response = original;
    Kind& kind = response.framing.kind;
    if (kind == Kind::length && !current_.credentials.empty()) kind = Kind::chunked;  // Scrubbing changes the length.
    if (kind == Kind::chunked && current_.request.value().is_1_0) kind = Kind::until_close;
    if (kind == Kind::until_close) current_.keeps_alive = false;

    response.fields.prepare_for_next_hop(response.framing);
    if (response.status == switching_protocols) {
        response.fields.add("Connection", "Upgrade");
        for (const std::string_view protocol : original.fields.all("Upgrade")) response.fields.add("Upgrade", protocol);
    } else if (!current_.keeps_alive) {
        response.fields.add("Connection", "close");
    }
    const std::string head = Scrubber{current_.credentials}.finish(response.text());
    current_.is_answered = true;
    co_await client_.write(head);
    BodyWriter writer{client_, kind, current_.credentials};
    co_await copy_body(*server_.stream, original.framing, writer);
}

}  // namespace stockade::executor::proxy
