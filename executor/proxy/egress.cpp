#include "executor/proxy/egress.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "executor/proxy/http.hpp"
#include "executor/proxy/ports.hpp"
#include "executor/proxy/resolver.hpp"
#include "executor/proxy/socks.hpp"

namespace stockade::executor::proxy {
namespace {

constexpr std::size_t most_refusals = 100;
constexpr std::chrono::seconds time_for_last_address{30};
constexpr std::chrono::seconds time_for_other_addresses{4};
constexpr std::chrono::seconds time_for_upstream{60};

Task<std::vector<Address>> resolve(std::string name) {
    if (const std::optional<Address> address = Address::parse(name)) co_return std::vector<Address>(1, *address);
    base::Fd lookup = start_lookup(name);
    const std::unique_ptr<Stream> answer = co_await adopt(std::move(lookup));
    std::vector<Address> addresses;
    for (;;) {
        co_await answer->await_data();
        if (answer->pending().empty()) break;
        const std::string bytes = co_await answer->take(sizeof(Address::bytes));
        std::ranges::copy(bytes, addresses.emplace_back().bytes.begin());
    }
    if (addresses.empty()) throw base::Error{fmt::format("no address was found for {}", name)};
    co_return addresses;
}

Task<> connect_to(Address address, std::uint16_t port, Connection& connection) {
    base::Fd socket = open_socket(address);
    base::checked(socket.get(), "open", "a socket");
    connection.stream = co_await connect(std::move(socket), address, port);
    connection.is_private = address.is_loopback();
}

Task<> connect_to_any(std::vector<Address> addresses, std::uint16_t port, Connection& connection) {
    // The two versions take turns, since one of them is often broken as a whole.
    for (auto next = addresses.begin() + 1; next < addresses.end(); ++next) {
        const auto other = std::ranges::find(next, addresses.end(), !next[-1].is_v4(), &Address::is_v4);
        if (other != addresses.end()) std::rotate(next, other, other + 1);
    }
    std::string first_failure;
    for (const Address& address : addresses) {
        const auto time = &address == &addresses.back() ? time_for_last_address : time_for_other_addresses;
        try {
            co_await within(time, "connecting", connect_to(address, port, connection));
            co_return;
        } catch (const base::Error& error) {
            if (first_failure.empty()) first_failure = error.what();
        }
    }
    throw base::Error{first_failure};
}

Task<> ask_for_http_tunnel(Stream& stream, const Upstream& upstream, const Target& target) {
    http::Request request;
    request.method = "CONNECT";
    request.target = target.text();
    request.fields.add("Host", request.target);
    if (const std::string login = upstream.authorization(); !login.empty()) {
        request.fields.add("Proxy-Authorization", login);
    }
    co_await stream.write(request.text());
    const std::string head = co_await stream.take_through(http::end_of_head, http::longest_head);
    const int status = http::parse_response(head, request.method).status;
    if (status / 100 != 2) throw base::Error{fmt::format("it answered {}", status)};
}

Task<> ask_for_socks_tunnel(Stream& stream, const Upstream& upstream, const Target& target) {
    const socks::Method method = upstream.user.empty() ? socks::Method::none : socks::Method::password;
    co_await stream.write(socks::greeting(method));
    const std::string choice = co_await stream.take(2);
    if (choice != socks::choice(method)) throw base::Error{"it wants another way to log in"};
    if (method == socks::Method::password) {
        co_await stream.write(socks::login(upstream.user, upstream.password));
        const std::string verdict = co_await stream.take(2);
        if (verdict[1] != 0) throw base::Error{"it refused the password"};
    }
    co_await stream.write(socks::request(target));
    const socks::Message reply = co_await take_socks_message(stream);
    if (reply.code != 0) throw base::Error{fmt::format("it answered with SOCKS5 error {}", reply.code)};
}

void check_credential(const Credential& credential) {
    const auto is_line = [](std::string_view text) {
        return std::ranges::none_of(text, [](unsigned char c) { return c < ' ' || c == 0x7f; });
    };
    if (credential.header.empty() || !is_line(credential.header + credential.value + credential.placeholder) ||
        credential.header.find_first_of(": ") != std::string::npos) {
        throw base::Error{
            fmt::format("the credential for {} cannot be sent in a header: it holds a line break or "
                        "another control character, or the header has no proper name",
                        base::printable(credential.host))};
    }
}

}  // namespace

Egress::Egress(Network network)
    : network_{std::move(network)}, allowlist_{network_}, tls_{network_.callers_environment} {
    std::vector<std::string> hosts;
    for (const Credential& credential : network_.credentials) {
        check_credential(credential);
        const Target target = HostPattern::parse(credential.host).target;
        hosts.push_back(target.host);
        if (target.host != "localhost") continue;
        for (const Address& address : loopback_addresses()) hosts.push_back(address.text());
    }
    if (!hosts.empty()) authority_.emplace(hosts);
}

Task<Connection> Egress::dial(Target target, Traffic traffic) {
    if (!allowlist_.grants(target)) {
        const Target grant{target.is_localhost() ? "localhost" : target.host, target.port};
        refuse({target.text(), "the host is not granted", grant.text()});
    }
    std::optional<Upstream> upstream;
    if (!allowlist_.is_pinned(target)) upstream = choose_upstream(network_.callers_environment, target, traffic);
    Connection connection;
    try {
        if (upstream) {
            co_await dial_through(*upstream, target, traffic, connection);
        } else {
            co_await dial_directly(target, connection);
        }
    } catch (const Refused&) {
        throw;
    } catch (const base::Error& error) {
        throw base::Error{fmt::format("cannot reach {}{}: {}", target.text(),
                                      upstream ? " through the upstream proxy" : "", error.what())};
    }
    co_return connection;
}

Task<> Egress::dial_directly(Target target, Connection& connection) {
    std::vector<Address> addresses = allowlist_.fixed_addresses(target);
    if (addresses.empty()) {
        addresses = co_await resolve(target.host);
        keep_acceptable(addresses, target);
    }
    co_await connect_to_any(std::move(addresses), target.port, connection);
}

void Egress::keep_acceptable(std::vector<Address>& addresses, const Target& target) {
    const Target first{addresses.front().text(), target.port};
    const std::vector<Address> own = own_addresses();
    std::erase_if(addresses, [&](const Address& address) { return !allowlist_.accepts(address, target.port, own); });
    if (!addresses.empty()) return;
    refuse(
        {target.text(), fmt::format("the name leads to {}, which is not a public address", first.host), first.text()});
}

Task<> Egress::dial_through(Upstream upstream, Target target, Traffic traffic, Connection& connection) {
    std::vector<Address> addresses = co_await resolve(upstream.server.host);
    co_await connect_to_any(std::move(addresses), upstream.server.port, connection);
    if (upstream.protocol == Upstream::Protocol::https) co_await secure(connection, upstream.server);
    connection.is_private = false;
    if (upstream.protocol == Upstream::Protocol::socks5) {
        co_await within(time_for_upstream, "asking it", ask_for_socks_tunnel(*connection.stream, upstream, target));
    } else if (traffic == Traffic::tunnel) {
        co_await within(time_for_upstream, "asking it", ask_for_http_tunnel(*connection.stream, upstream, target));
    } else {
        connection.forwarder = upstream;
    }
}

Task<> Egress::secure(Connection& connection, Target target) {
    try {
        connection.stream = co_await tls_.connect(std::move(connection.stream), target.host);
    } catch (const base::Error& error) {
        throw base::Error{fmt::format("no TLS with {}: {}", target.text(), error.what())};
    }
    connection.is_private = true;
}

Task<std::unique_ptr<Stream>> Egress::impersonate(Stream& client, const Target& target) {
    return tls_.accept(client, target.host, authority_.value());
}

void Egress::refuse(const Refusal& refusal) {
    const std::lock_guard lock{refusals_mutex_};
    const bool is_new = std::ranges::none_of(refusals_, [&](const Refusal& known) {
        return known.target == refusal.target && known.reason == refusal.reason;
    });
    if (is_new && refusals_.size() < most_refusals) refusals_.push_back(refusal);
    throw Refused{fmt::format("refused {}: {}", refusal.target, refusal.reason)};
}

std::vector<Refusal> Egress::take_refusals() {
    const std::lock_guard lock{refusals_mutex_};
    return std::exchange(refusals_, {});
}

std::vector<const Credential*> Egress::credentials_for(const Target& target) const {
    std::vector<const Credential*> found;
    for (const Credential& credential : network_.credentials) {
        if (HostPattern::parse(credential.host).matches(target)) found.push_back(&credential);
    }
    return found;
}

std::string Egress::certificate_bundle() const {
    return authority_ ? authority_->certificate() + trusted_certificates(network_.callers_environment) : "";
}

Task<socks::Message> take_socks_message(Stream& stream) {
    for (;;) {
        const std::optional<socks::Message> message = socks::parse_message(stream.pending());
        if (message) {
            stream.consume(message->size);
            co_return *message;
        }
        co_await stream.read_more();
    }
}

}  // namespace stockade::executor::proxy
