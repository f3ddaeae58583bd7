#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stockade::executor::proxy {

/// An IP address. One of version 4 is kept in its mapped form, so `::ffff:10.0.0.1` equals `10.0.0.1`.
struct Address {
    std::array<std::uint8_t, 16> bytes{};

    /// Takes every spelling that a resolver would, such as `127.1` and `0x7f000001`, but no brackets and no zone.
    static std::optional<Address> parse(std::string_view text);
    static Address from_bytes(std::span<const std::uint8_t> four_or_sixteen);
    static std::optional<Address> from_socket(const sockaddr* address);

    [[nodiscard]] bool is_v4() const;
    [[nodiscard]] bool is_loopback() const;
    [[nodiscard]] bool is_in(const Address& network, unsigned prefix_bits) const;  ///< Of the network's own version.
    [[nodiscard]] std::string text() const;
    [[nodiscard]] sockaddr_storage with_port(std::uint16_t port) const;

    bool operator==(const Address&) const = default;
};

/// 127.0.0.1 and ::1.
std::vector<Address> loopback_addresses();

/// Whether it leads to the internet, and not to a private, local or reserved network or to one of `own`.
/// An IPv6 address that carries an IPv4 one is judged by that.
bool is_public(const Address& address, std::span<const Address> own);

struct Target {
    std::string host;        ///< A name in lower case without a final dot, or an address as `Address::text` writes it.
    std::uint16_t port = 0;  ///< 0 if there is none.

    [[nodiscard]] std::optional<Address> address() const { return Address::parse(host); }
    [[nodiscard]] bool is_localhost() const;  ///< By that name, as 127.0.0.1 or as ::1.
    [[nodiscard]] std::string text() const;   ///< HOST:PORT, with brackets around an IPv6 address.

    bool operator==(const Target&) const = default;
};

/// The one spelling of a host; nothing if it is neither an address nor a plain ASCII name.
std::optional<std::string> canonical_host(std::string_view text);

/// Reads HOST or HOST:PORT.
std::optional<Target> parse_target(std::string_view text, std::uint16_t default_port = 0);

}  // namespace stockade::executor::proxy
