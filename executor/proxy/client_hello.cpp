#include "executor/proxy/client_hello.hpp"

namespace stockade::executor::proxy {
namespace {

using OpeningKind = Opening::Kind;

constexpr std::size_t longest_opening = 64 << 10;
constexpr char first_record_type = 20;
constexpr char handshake_record = 22;
constexpr char last_record_type = 24;
constexpr char major_version = 3;
constexpr std::size_t client_hello_message = 1;
constexpr std::size_t server_name_extension = 0;
constexpr std::size_t host_name_type = 0;

/// Reads TLS's encoding. Past the end it gives nothing, and remembers that.
struct Cursor {
    std::string_view rest;
    bool overrun = false;

    std::string_view take(std::size_t size) {
        overrun = overrun || size > rest.size();
        const std::string_view taken = rest.substr(0, size);
        rest.remove_prefix(taken.size());
        return taken;
    }
    std::size_t number(std::size_t width) {
        std::size_t value = 0;
        for (const unsigned char byte : take(width)) value = value << 8 | byte;
        return value;
    }
    std::string_view vector(std::size_t length_width) { return take(number(length_width)); }
    [[nodiscard]] bool ended_exactly() const { return rest.empty() && !overrun; }
};

/// Empty unless the extension holds exactly one name.
std::string_view read_server_name(Cursor extension) {
    Cursor list{extension.vector(2)};
    const bool is_host_name = list.number(1) == host_name_type;
    const std::string_view name = list.vector(2);
    return is_host_name && list.ended_exactly() && extension.ended_exactly() ? name : std::string_view{};
}

Opening read_hello(Cursor hello) {
    hello.take(2 + 32);  // The version and the random bytes.
    hello.vector(1);     // The session.
    hello.vector(2);     // The cipher suites.
    hello.vector(1);     // The compression methods.
    Cursor extensions{hello.rest.empty() ? hello.rest : hello.vector(2)};
    std::string_view name;
    while (!extensions.rest.empty()) {
        const std::size_t type = extensions.number(2);
        const std::string_view content = extensions.vector(2);
        if (type != server_name_extension) continue;
        if (!name.empty()) return {OpeningKind::malformed};
        name = read_server_name({content});
        if (name.empty()) return {OpeningKind::malformed};
    }
    if (!hello.ended_exactly() || !extensions.ended_exactly()) return {OpeningKind::malformed};
    return {OpeningKind::client_hello, std::string{name}};
}

}  // namespace

Opening read_opening(std::string_view bytes) {
    if (bytes.empty()) return {OpeningKind::incomplete};
    if (bytes[0] < first_record_type || bytes[0] > last_record_type) return {OpeningKind::not_tls};
    if (bytes[0] != handshake_record) {  // A server may skip such a record, and then read a ClientHello.
        if (bytes.size() < 2) return {OpeningKind::incomplete};
        return {bytes[1] == major_version ? OpeningKind::malformed : OpeningKind::not_tls};
    }
    std::string handshake;
    for (Cursor records{bytes.substr(0, longest_opening)};;) {
        const std::size_t type = records.number(1);
        records.take(2);  // The version, which servers ignore here.
        const std::string_view fragment = records.vector(2);
        if (records.overrun) return {bytes.size() < longest_opening ? OpeningKind::incomplete : OpeningKind::malformed};
        if (type != handshake_record || fragment.empty()) return {OpeningKind::malformed};
        handshake += fragment;

        Cursor message{handshake};
        if (message.number(1) != client_hello_message) return {OpeningKind::malformed};
        const std::string_view hello = message.vector(3);
        if (!message.overrun) return read_hello({hello});
    }
}

}  // namespace stockade::executor::proxy
