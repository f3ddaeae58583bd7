#include "executor/proxy/socks.hpp"

#include "base/error.hpp"

namespace stockade::executor::proxy::socks {
namespace {

// The types of address.
constexpr char ipv4 = 1;
constexpr char name = 3;
constexpr char ipv6 = 4;

std::string with_length(std::string_view text) {
    if (text.size() > UINT8_MAX) throw base::Error{"a name or password is too long for SOCKS5"};
    return static_cast<char>(text.size()) + std::string{text};
}

}  // namespace

std::optional<Message> parse_message(std::string_view bytes) {
    if (bytes.size() < 5) return std::nullopt;
    const std::span data{reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
    const char type = bytes[3];
    if (bytes[0] != version || (type != ipv4 && type != name && type != ipv6)) throw base::Error{"malformed SOCKS5"};
    const std::size_t start = type == name ? 5 : 4;
    const std::size_t length = type == name ? data[4] : type == ipv4 ? 4 : 16;
    Message message{.size = start + length + 2, .code = data[1]};
    if (bytes.size() < message.size) return std::nullopt;

    const auto port = static_cast<std::uint16_t>(data[start + length] << 8 | data[start + length + 1]);
    const std::optional<std::string> host = type == name ? canonical_host(bytes.substr(start, length))
                                                         : Address::from_bytes(data.subspan(start, length)).text();
    if (host && port != 0) message.target = Target{*host, port};
    return message;
}

std::string greeting(Method method) {
    return {version, 1, static_cast<char>(method)};
}

std::string choice(Method method) {
    return {version, static_cast<char>(method)};
}

std::string login(std::string_view user, std::string_view password) {
    return '\1' + with_length(user) + with_length(password);
}

std::string request(const Target& target) {
    std::string bytes{version, connect_command, 0};
    if (const std::optional<Address> address = target.address()) {
        bytes += address->is_v4() ? ipv4 : ipv6;
        bytes.append(address->bytes.end() - (address->is_v4() ? 4 : 16), address->bytes.end());
    } else {
        bytes += name;
        bytes += with_length(target.host);
    }
    return bytes + static_cast<char>(target.port >> 8) + static_cast<char>(target.port);
}

std::string reply(Reply code) {
    return {version, static_cast<char>(code), 0, ipv4, 0, 0, 0, 0, 0, 0};
}

}  // namespace stockade::executor::proxy::socks
