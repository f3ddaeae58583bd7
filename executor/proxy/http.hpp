#pragma once

// HTTP/1 heads, after RFC 9112. What two servers could read in two ways is an error: the functions that read throw
// base::Error, whose text never quotes the message.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "executor/proxy/address.hpp"

namespace stockade::executor::proxy::http {

inline constexpr std::size_t longest_head = 64 << 10;
inline constexpr std::string_view end_of_line = "\r\n";
inline constexpr std::string_view end_of_head = "\r\n\r\n";

/// How the end of a body is known.
struct Framing {
    enum class Kind { none, length, chunked, until_close };

    Kind kind = Kind::none;
    std::uint64_t length = 0;

    bool operator==(const Framing&) const = default;
};

/// Names are compared without regard to case.
class Fields {
public:
    void add(std::string_view name, std::string_view value);
    void set(std::string_view name, std::string_view value);
    void set_host(std::string_view value);  ///< As the first field.
    void remove(std::string_view name);

    [[nodiscard]] std::vector<std::string_view> all(std::string_view name) const;

    /// The items of a comma-separated list, in lower case.
    [[nodiscard]] std::vector<std::string> items(std::string_view name) const;
    [[nodiscard]] bool lists(std::string_view name, std::string_view item) const;

    /// Removes the fields that are about one connection, and states `framing` in place of any other.
    void prepare_for_next_hop(const Framing& framing);

    /// With the empty line that ends a head.
    [[nodiscard]] std::string text() const;

private:
    std::vector<std::pair<std::string, std::string>> fields_;
};

struct Request {
    std::string method, target;
    bool is_1_0 = false;
    Fields fields;
    Framing framing;

    [[nodiscard]] bool keeps_alive() const { return !is_1_0 && !fields.lists("Connection", "close"); }
    [[nodiscard]] std::string text() const;
};

struct Response {
    int status = 0;
    std::string reason;
    bool is_1_0 = false;
    Fields fields;
    Framing framing;

    [[nodiscard]] bool keeps_alive() const;
    [[nodiscard]] std::string text() const;
};

/// `head` runs through `end_of_head`.
Request parse_request(std::string_view head);
Response parse_response(std::string_view head, std::string_view request_method);

/// `line` runs through `end_of_line`.
std::uint64_t parse_chunk_size(std::string_view line);

struct Url {
    bool secure = false;
    std::string authority;  ///< As it was written.
    Target target;
    std::string path;  ///< With the query.
};

/// Reads the absolute form of a request's target.
Url parse_url(std::string_view text);

/// Whether a request is for `target` by its Host field, which only HTTP/1.0 may leave out.
bool is_addressed_to(const Request& request, const Target& target);

/// Whether the first bytes from a client begin a request with a common method.
bool looks_like_request(std::string_view bytes);

/// A whole response of our own, after which the connection closes.
std::string error_response(int status, std::string_view message);

}  // namespace stockade::executor::proxy::http
