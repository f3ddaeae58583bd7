#include "executor/proxy/http.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace stockade::executor::proxy::http {
namespace {

using Kind = Framing::Kind;
constexpr std::size_t npos = std::string_view::npos;
constexpr std::size_t most_fields = 256;

void require(bool condition, std::string_view problem) {
    if (!condition) throw base::Error{fmt::format("malformed HTTP: {}", problem)};
}

bool same_name(std::string_view one, std::string_view other) {
    return one.size() == other.size() && base::to_lower(one) == base::to_lower(other);
}

bool is_token(std::string_view text) {
    return !text.empty() &&
           base::to_lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~") == npos;
}

bool is_text(std::string_view text) {
    return std::ranges::none_of(text, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7f; });
}

/// Removes and returns what comes before `separator`, or everything.
std::string_view cut(std::string_view& text, std::string_view separator) {
    const std::size_t end = text.find(separator);
    const std::string_view piece = text.substr(0, end);
    text.remove_prefix(end == npos ? text.size() : end + separator.size());
    return piece;
}

std::string_view cut_line(std::string_view& text) {
    const std::string_view line = cut(text, end_of_line);
    require(is_text(line), "a line holds a control character");
    return line;
}

std::uint64_t parse_number(std::string_view text, int radix, std::string_view problem) {
    std::int64_t number = 0;
    const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number, radix);
    require(error == std::errc{} && stop == text.data() + text.size() && !text.starts_with('-'), problem);
    return number;
}

bool is_1_0(std::string_view version) {
    require(version == "HTTP/1.0" || version == "HTTP/1.1", "the version is not 1.0 or 1.1");
    return version == "HTTP/1.0";
}

Fields parse_fields(std::string_view lines) {
    Fields fields;
    for (std::size_t count = 0; lines != end_of_line; ++count) {
        require(count < most_fields, "there are too many header fields");
        const std::string_view line = cut_line(lines);
        const std::size_t colon = line.find(':');
        require(colon != npos && is_token(line.substr(0, colon)), "a header field has no proper name");
        fields.add(line.substr(0, colon), base::trim(line.substr(colon + 1)));
    }
    return fields;
}

Framing parse_framing(const Fields& fields, bool old_version, Kind otherwise) {
    const std::vector<std::string_view> lengths = fields.all("Content-Length");
    if (const std::vector<std::string_view> codings = fields.all("Transfer-Encoding"); !codings.empty()) {
        require(lengths.empty() && !old_version, "the body's length is ambiguous");
        require(codings.size() == 1 && same_name(codings[0], "chunked"), "the transfer coding is not chunked");
        return {Kind::chunked};
    }
    if (lengths.empty()) return {otherwise};
    require(std::ranges::equal(lengths, std::vector(lengths.size(), lengths[0])), "the body's length is ambiguous");
    return {Kind::length, parse_number(lengths[0], 10, "Content-Length is not a number")};
}

}  // namespace

void Fields::add(std::string_view name, std::string_view value) {
    fields_.emplace_back(name, value);
}

void Fields::set(std::string_view name, std::string_view value) {
    remove(name);
    add(name, value);
}

void Fields::set_host(std::string_view value) {
    remove("Host");
    fields_.emplace(fields_.begin(), "Host", value);
}

void Fields::remove(std::string_view name) {
    std::erase_if(fields_, [&](const auto& field) { return same_name(field.first, name); });
}

std::vector<std::string_view> Fields::all(std::string_view name) const {
    std::vector<std::string_view> values;
    for (const auto& [candidate, value] : fields_) {
        if (same_name(candidate, name)) values.emplace_back(value);
    }
    return values;
}

std::vector<std::string> Fields::items(std::string_view name) const {
    std::vector<std::string> found;
    for (const std::string_view value : all(name)) {
        for (const std::string_view item : base::split(value, ", \t")) found.push_back(base::to_lower(item));
    }
    return found;
}

bool Fields::lists(std::string_view name, std::string_view item) const {
    const std::vector<std::string> found = items(name);
    return std::ranges::find(found, item) != found.end();
}

void Fields::prepare_for_next_hop(const Framing& framing) {
    for (const std::string& name : items("Connection")) remove(name);
    for (const char* name : {"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Authorization",
                             "Proxy-Connection", "TE", "Trailer", "Transfer-Encoding", "Upgrade"}) {
        remove(name);
    }
    if (framing.kind != Kind::none) remove("Content-Length");  // Else it is that of a body that is left out.
    if (framing.kind == Kind::length) add("Content-Length", std::to_string(framing.length));
    if (framing.kind == Kind::chunked) add("Transfer-Encoding", "chunked");
}

std::string Fields::text() const {
    std::string text;
    for (const auto& [name, value] : fields_) text.append(name).append(": ").append(value).append(end_of_line);
    return text.append(end_of_line);
}

std::string Request::text() const {
    return fmt::format("{} {} HTTP/1.{}\r\n{}", method, target, is_1_0 ? 0 : 1, fields.text());
}

bool Response::keeps_alive() const {
    return !is_1_0 && framing.kind != Kind::until_close && !fields.lists("Connection", "close");
}

std::string Response::text() const {
    return fmt::format("HTTP/1.1 {} {}\r\n{}", status, reason, fields.text());
}

Request parse_request(std::string_view head) {
    std::string_view line = cut_line(head);
    Request request;
    request.method = cut(line, " ");
    request.target = cut(line, " ");
    require(is_token(request.method) && !request.target.empty() && !base::contains(request.target, "\t"),
            "the first line is not a request");
    request.is_1_0 = is_1_0(line);
    request.fields = parse_fields(head);
    request.framing = parse_framing(request.fields, request.is_1_0, Kind::none);
    return request;
}

Response parse_response(std::string_view head, std::string_view request_method) {
    std::string_view line = cut_line(head);
    Response response;
    response.is_1_0 = is_1_0(cut(line, " "));
    const std::string_view status = cut(line, " ");
    require(status.size() == 3 && !status.starts_with('0'), "the status is not three digits");
    response.status = static_cast<int>(parse_number(status, 10, "the status is not three digits"));
    response.reason = line;
    response.fields = parse_fields(head);
    const bool has_body = response.status >= 200 && response.status != 204 && response.status != 304 &&
                          request_method != "HEAD" && (request_method != "CONNECT" || response.status >= 300);
    if (has_body) response.framing = parse_framing(response.fields, response.is_1_0, Kind::until_close);
    return response;
}

std::uint64_t parse_chunk_size(std::string_view line) {
    std::string_view content = cut_line(line);
    const std::string_view digits = cut(content, ";");
    return parse_number(digits.substr(0, digits.find_last_not_of(" \t") + 1), 16, "a chunk has no size");
}

Url parse_url(std::string_view text) {
    const std::string scheme = base::to_lower(cut(text, "://"));
    require(scheme == "http" || scheme == "https", "a request to a proxy needs a whole http or https URL");
    const bool secure = scheme == "https";
    const std::string_view authority = text.substr(0, text.find_first_of("/?"));
    const std::optional<Target> target = parse_target(authority, secure ? 443 : 80);
    require(target.has_value(), "the URL has no proper host");
    std::string path{text.substr(authority.size())};
    if (!path.starts_with('/')) path.insert(0, "/");
    return {secure, std::string{authority}, target.value(), std::move(path)};
}

bool is_addressed_to(const Request& request, const Target& target) {
    const std::vector<std::string_view> hosts = request.fields.all("Host");
    if (hosts.size() != 1) return hosts.empty() && request.is_1_0;
    const std::optional<Target> named = parse_target(hosts[0], target.port);
    return named && named->port == target.port &&
           (named->host == target.host || (named->is_localhost() && target.is_localhost()));
}

bool looks_like_request(std::string_view bytes) {
    return base::is_one_of(cut(bytes, " "), {"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"});
}

std::string error_response(int status, std::string_view message) {
    const char* const reason = status == 400 ? "Bad Request" : status == 403 ? "Forbidden" : "Bad Gateway";
    const std::string body = fmt::format("stockade: {}\n", message);
    return fmt::format(
        "HTTP/1.1 {} {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n"
        "Connection: close\r\n\r\n{}",
        status, reason, body.size(), body);
}

}  // namespace stockade::executor::proxy::http
