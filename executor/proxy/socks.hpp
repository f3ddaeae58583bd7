#pragma once

// SOCKS5 messages, after RFC 1928 and RFC 1929.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "executor/proxy/address.hpp"

namespace stockade::executor::proxy::socks {

inline constexpr char version = 5;
inline constexpr std::uint8_t connect_command = 1;

enum class Method : std::uint8_t { none = 0, password = 2, unacceptable = 0xff };
enum class Reply : std::uint8_t { succeeded = 0, not_allowed = 2, unreachable = 4, unsupported_command = 7 };

/// A request or a reply: the two have one layout.
struct Message {
    std::size_t size = 0;
    std::uint8_t code = 0;         ///< The command, or a `Reply`.
    std::optional<Target> target;  ///< Nothing if the host or the port is not a proper one.
};

/// Reads the start of `bytes`; nothing if more are needed. Throws if it is not SOCKS5.
std::optional<Message> parse_message(std::string_view bytes);

std::string greeting(Method method);
std::string choice(Method method);
std::string login(std::string_view user, std::string_view password);
std::string request(const Target& target);
std::string reply(Reply code);

}  // namespace stockade::executor::proxy::socks
