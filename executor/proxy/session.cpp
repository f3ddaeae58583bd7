#include "executor/proxy/session.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "executor/proxy/client_hello.hpp"
#include "executor/proxy/forwarder.hpp"

namespace stockade::executor::proxy {
namespace {

constexpr std::chrono::seconds time_to_ask{120};
constexpr std::string_view access_denied_alert{"\x15\x03\x03\x00\x02\x02\x31", 7};

/// Bytes between a client and a granted target. Nothing of the client's is passed on until its opening is checked.
class Tunnel {
public:
    Tunnel(Egress& egress, Stream& client, Target target)
        : egress_{egress}, client_{client}, target_{std::move(target)} {}

    /// Sends the client what `answer` makes of the attempt to connect, and goes on if that succeeded.
    Task<> serve(std::string (*answer)(const base::Error* failure)) {
        std::string failure;
        try {
            server_ = co_await egress_.dial(target_, Traffic::tunnel);
        } catch (const base::Error& error) {
            server_.stream.reset();
            failure = answer(&error);
        }
        if (!server_.stream) co_return co_await client_.write(failure);
        co_await client_.write(answer(nullptr));
        try {
            co_return co_await carry();
        } catch (const Refused&) {
            server_.stream.reset();
        }
        co_await client_.write(access_denied_alert);
    }

private:
    Task<> carry() {
        Stream& server = *server_.stream;
        if (!egress_.credentials_for(target_).empty()) {
            co_await either(client_.await_data(), server.await_data());
            if (server.pending().empty()) {  // A server that speaks first speaks neither TLS nor HTTP.
                co_await check_opening();
                if (is_tls_ || http::looks_like_request(client_.pending())) co_return co_await intercept();
            }
        }
        co_await both(upload(), pump(server, client_));
    }

    Task<> upload() {
        // On the host's loopback a port is one server under any name.
        if (!target_.is_localhost()) co_await check_opening();
        co_await pump(client_, *server_.stream);
    }

    Task<> check_opening() {
        co_await client_.await_data();
        Opening opening = read_opening(client_.pending());
        while (opening.kind == Opening::Kind::incomplete && !client_.pending().empty()) {
            co_await client_.read_more();
            opening = read_opening(client_.pending());
        }
        if (opening.kind == Opening::Kind::malformed) egress_.refuse({target_.text(), "its TLS greeting is malformed"});
        is_tls_ = opening.kind == Opening::Kind::client_hello;
        if (!is_tls_ || target_.is_localhost()) co_return;
        if (egress_.allowlist().accepts_server_name(target_, opening.server_name)) co_return;
        const std::string name = canonical_host(opening.server_name).value_or("no host");
        egress_.refuse({target_.text(), fmt::format("its TLS greeting names {}", name)});
    }

    Task<> intercept() {
        std::unique_ptr<Stream> decrypted;
        if (is_tls_) decrypted = co_await egress_.impersonate(client_, target_);
        Forwarder forwarder{egress_, decrypted ? *decrypted : client_, target_, is_tls_, std::move(server_)};
        co_await forwarder.serve();
        if (decrypted) co_await decrypted->finish_writing();
    }

    Egress& egress_;
    Stream& client_;
    Target target_;
    Connection server_;
    bool is_tls_ = false;
};

bool is_refusal(const base::Error* failure) {
    return dynamic_cast<const Refused*>(failure) != nullptr;
}

std::string answer_connect(const base::Error* failure) {
    if (failure == nullptr) return "HTTP/1.1 200 Connection established\r\n\r\n";
    return http::error_response(is_refusal(failure) ? 403 : 502, failure->what());
}

std::string answer_socks(const base::Error* failure) {
    if (failure == nullptr) return socks::reply(socks::Reply::succeeded);
    return socks::reply(is_refusal(failure) ? socks::Reply::not_allowed : socks::Reply::unreachable);
}

std::string answer_nothing(const base::Error*) {
    return {};
}

/// Leaves `target` empty if the client was turned away.
Task<> read_socks_request(Stream& client, std::optional<Target>& target) {
    const std::string greeting = co_await client.take(2);
    const std::string methods = co_await client.take(static_cast<unsigned char>(greeting[1]));
    if (methods.find(static_cast<char>(socks::Method::none)) == std::string::npos) {
        co_return co_await client.write(socks::choice(socks::Method::unacceptable));
    }
    co_await client.write(socks::choice(socks::Method::none));
    const socks::Message request = co_await take_socks_message(client);
    if (request.code != socks::connect_command) {
        co_return co_await client.write(socks::reply(socks::Reply::unsupported_command));
    }
    if (!request.target) co_return co_await client.write(socks::reply(socks::Reply::not_allowed));
    target = request.target;
}

}  // namespace

Task<> serve_proxy_client(Egress& egress, Stream& client) {
    co_await within(time_to_ask, "the request", client.await_data());
    const bool is_socks = client.pending().starts_with(socks::version);
    std::optional<Target> target;
    if (is_socks) {
        co_await within(time_to_ask, "the request", read_socks_request(client, target));
    } else {
        Forwarder forwarder{egress, client};
        target = co_await forwarder.serve();
    }
    if (!target) co_return;
    Tunnel tunnel{egress, client, *target};
    const auto answer = is_socks ? answer_socks : answer_connect;
    co_await tunnel.serve(answer);
}

Task<> serve_local_port(Egress& egress, Stream& client, Target target) {
    Tunnel tunnel{egress, client, std::move(target)};
    co_await tunnel.serve(answer_nothing);
}

}  // namespace stockade::executor::proxy
