#include "executor/proxy/address.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/text.hpp"

namespace stockade::executor::proxy {
namespace {

constexpr std::size_t v4_offset = 12;
constexpr std::array<std::uint8_t, v4_offset> mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

struct Block {
    std::string_view network;
    unsigned bits;

    [[nodiscard]] bool holds(const Address& address) const {
        return address.is_in(Address::parse(network).value(), bits);
    }
};

// After IANA's registries of special-purpose addresses.
constexpr std::array<Block, 18> not_public{{
    {"0.0.0.0", 8},
    {"10.0.0.0", 8},
    {"100.64.0.0", 10},
    {"127.0.0.0", 8},
    {"168.63.129.16", 32},  // Azure's host agent.
    {"169.254.0.0", 16},
    {"172.16.0.0", 12},
    {"192.0.0.0", 24},
    {"192.0.2.0", 24},
    {"192.88.99.0", 24},
    {"192.168.0.0", 16},
    {"198.18.0.0", 15},
    {"198.51.100.0", 24},
    {"203.0.113.0", 24},
    {"224.0.0.0", 3},
    {"2001::", 23},  // Teredo among others.
    {"2001:db8::", 32},
    {"3fff::", 20},
}};
constexpr Block global_unicast{"2000::", 3};
constexpr Block nat64{"64:ff9b::", 96};
constexpr Block six_to_four{"2002::", 16};

bool is_name(std::string_view name) {
    constexpr std::size_t longest_name = 253;
    constexpr std::size_t longest_label = 63;
    if (name.empty() || name.size() > longest_name || name.starts_with('.') || name.ends_with('.') ||
        base::contains(name, "..") || name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != name.npos) {
        return false;
    }
    const std::vector<std::string_view> labels = base::split(name, ".");
    return !base::is_number(labels.back()) &&
           std::ranges::all_of(labels, [](std::string_view label) { return label.size() <= longest_label; });
}

}  // namespace

std::optional<Address> Address::parse(std::string_view text) {
    // inet_aton would stop at a space or a NUL, and accept what came before.
    if (text.find_first_not_of("0123456789abcdefABCDEFxX.:") != std::string_view::npos) return std::nullopt;
    const std::string terminated{text};
    if (in_addr v4{}; ::inet_aton(terminated.c_str(), &v4) != 0) {
        return from_bytes({reinterpret_cast<const std::uint8_t*>(&v4), sizeof v4});
    }
    if (Address v6; ::inet_pton(AF_INET6, terminated.c_str(), v6.bytes.data()) == 1) return v6;
    return std::nullopt;
}

Address Address::from_bytes(std::span<const std::uint8_t> four_or_sixteen) {
    Address address;
    std::ranges::copy(mapped_prefix, address.bytes.begin());
    std::ranges::copy_backward(four_or_sixteen, address.bytes.end());
    return address;
}

std::optional<Address> Address::from_socket(const sockaddr* address) {
    if (address == nullptr) return std::nullopt;
    if (address->sa_family == AF_INET6) {
        return from_bytes(reinterpret_cast<const sockaddr_in6*>(address)->sin6_addr.s6_addr);
    }
    if (address->sa_family != AF_INET) return std::nullopt;
    const in_addr& v4 = reinterpret_cast<const sockaddr_in*>(address)->sin_addr;
    return from_bytes({reinterpret_cast<const std::uint8_t*>(&v4), sizeof v4});
}

bool Address::is_v4() const {
    return std::equal(mapped_prefix.begin(), mapped_prefix.end(), bytes.begin());
}

bool Address::is_loopback() const {
    return Block{"127.0.0.0", 8}.holds(*this) || Block{"::1", 128}.holds(*this);
}

bool Address::is_in(const Address& network, unsigned prefix_bits) const {
    if (is_v4() != network.is_v4()) return false;
    const std::size_t bits = std::min<std::size_t>(prefix_bits + (is_v4() ? v4_offset * 8 : 0), bytes.size() * 8);
    for (std::size_t bit = 0; bit < bits; ++bit) {
        if (((bytes[bit / 8] ^ network.bytes[bit / 8]) & (0x80U >> bit % 8)) != 0) return false;
    }
    return true;
}

std::string Address::text() const {
    std::array<char, INET6_ADDRSTRLEN> text{};
    ::inet_ntop(is_v4() ? AF_INET : AF_INET6, &bytes[is_v4() ? v4_offset : 0], text.data(), text.size());
    return text.data();
}

sockaddr_storage Address::with_port(std::uint16_t port) const {
    sockaddr_storage storage{};
    if (is_v4()) {
        sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
        std::memcpy(&v4.sin_addr, &bytes[v4_offset], sizeof v4.sin_addr);
        std::memcpy(&storage, &v4, sizeof v4);
    } else {
        sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
        std::memcpy(&v6.sin6_addr, bytes.data(), bytes.size());
        std::memcpy(&storage, &v6, sizeof v6);
    }
    return storage;
}

std::vector<Address> loopback_addresses() {
    return {Address::parse("127.0.0.1").value(), Address::parse("::1").value()};
}

bool is_public(const Address& address, std::span<const Address> own) {
    if (std::ranges::find(own, address) != own.end()) return false;
    const std::span bytes{address.bytes};
    if (nat64.holds(address)) return is_public(Address::from_bytes(bytes.last(4)), own);
    if (six_to_four.holds(address)) return is_public(Address::from_bytes(bytes.subspan(2, 4)), own);
    if (!address.is_v4() && !global_unicast.holds(address)) return false;
    return std::ranges::none_of(not_public, [&](const Block& block) { return block.holds(address); });
}

bool Target::is_localhost() const {
    return base::is_one_of(host, {"localhost", "127.0.0.1", "::1"});
}

std::string Target::text() const {
    const std::string name = base::contains(host, ":") ? '[' + host + ']' : host;
    return port == 0 ? name : name + ':' + std::to_string(port);
}

std::optional<std::string> canonical_host(std::string_view text) {
    if (text.ends_with('.')) text.remove_suffix(1);
    if (const std::optional<Address> address = Address::parse(text)) return address->text();
    std::string name = base::to_lower(text);
    if (!is_name(name)) return std::nullopt;
    return name;
}

std::optional<Target> parse_target(std::string_view text, std::uint16_t default_port) {
    std::uint16_t port = default_port;
    if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
        const char* const end = text.data() + text.size();
        const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, port);
        if (error != std::errc{} || stop != end || port == 0) return std::nullopt;
        text = text.substr(0, colon);
    }
    const bool bracketed = text.starts_with('[') && text.ends_with(']');
    if (bracketed != base::contains(text, ":")) return std::nullopt;
    std::optional<std::string> host = canonical_host(bracketed ? text.substr(1, text.size() - 2) : text);
    if (!host) return std::nullopt;
    return Target{std::move(*host), port};
}

}  // namespace stockade::executor::proxy
