// What the proxy decides without a socket. No address here is ever connected to.

#include <utility>

#include "executor/proxy/allowlist.hpp"
#include "executor/proxy/client_hello.hpp"
#include "executor/proxy/http.hpp"
#include "executor/proxy/scrubber.hpp"
#include "executor/proxy/socks.hpp"
#include "executor/proxy/upstream.hpp"
#include "support/catch.hpp"

namespace stockade::executor::proxy {
namespace {

using namespace std::string_literals;

template <typename Expected>
using Table = std::initializer_list<std::pair<std::string, Expected>>;

Target target(std::string_view text) {
    return parse_target(text).value();
}

Address address(std::string_view text) {
    return Address::parse(text).value();
}

std::string counted(std::size_t width, const std::string& content) {
    std::string bytes;
    while (width-- > 0) bytes += static_cast<char>(content.size() >> 8 * width);
    return bytes + content;
}

std::string name_extension(const std::string& name) {
    return "\0\0"s + counted(2, counted(2, '\0' + counted(2, name)));
}

std::string client_hello(const std::string& extensions, std::size_t record_size = 16384) {
    const std::string message =
        '\1' + counted(3, "\3\3" + std::string(32, 'r') + "\0\0\2\x13\1\1\0"s + counted(2, extensions));
    std::string records;
    for (std::size_t at = 0; at < message.size(); at += record_size) {
        records += "\x16\3\1" + counted(2, message.substr(at, record_size));
    }
    return records;
}

TEST_CASE("a host has one spelling", "[proxy]") {
    for (const auto& [text, expected] : Table<std::string>{{"Example.COM.:443", "example.com:443"},
                                                           {"127.1:80", "127.0.0.1:80"},
                                                           {"0x7f000001", "127.0.0.1"},
                                                           {"2130706433.", "127.0.0.1"},
                                                           {"0177.0.0.1", "127.0.0.1"},
                                                           {"[::FFFF:10.0.0.1]:1", "10.0.0.1:1"},
                                                           {"[0:0::1]", "[::1]"},
                                                           {"cafe", "cafe"},
                                                           {"", "-"},
                                                           {"a..b", "-"},
                                                           {"a.b..", "-"},
                                                           {"::1", "-"},
                                                           {"[a.b]", "-"},
                                                           {"a:0", "-"},
                                                           {"a:65536", "-"},
                                                           {"a:", "-"},
                                                           {"a:+1", "-"},
                                                           {"me@a", "-"},
                                                           {"a\0.b"s, "-"},
                                                           {"1.2.3.4 x", "-"},
                                                           {"1.2.3.4.5", "-"},
                                                           {"[fe80::1%lo]", "-"},
                                                           {"\xc3\xa9.b", "-"},
                                                           {std::string(64, 'a'), "-"}}) {
        CAPTURE(text);
        CHECK(parse_target(text).value_or(Target{"-"}).text() == expected);
    }
}

TEST_CASE("only addresses of the internet are public", "[proxy]") {
    const std::array own{address("11.0.0.7")};
    for (const char* text : {"0.0.0.0",
                             "10.1.2.3",
                             "100.127.0.1",
                             "127.9.9.9",
                             "169.254.169.254",
                             "172.31.0.1",
                             "192.168.0.1",
                             "224.0.0.1",
                             "255.255.255.255",
                             "11.0.0.7",
                             "::",
                             "::1",
                             "fd00::1",
                             "fe80::1",
                             "ff02::1",
                             "::ffff:10.0.0.1",
                             "::10.0.0.1",
                             "64:ff9b::10.0.0.1",
                             "64:ff9b::11.0.0.7",
                             "64:ff9b:1::1",
                             "2002:a00:1::",
                             "2001::1"}) {
        CAPTURE(text);
        CHECK_FALSE(is_public(address(text), own));
    }
    for (const char* text : {"11.0.0.8", "100.128.0.1", "172.32.0.1", "2600::1", "64:ff9b::11.0.0.8", "2002:b00:8::"}) {
        CAPTURE(text);
        CHECK(is_public(address(text), own));
    }
}

TEST_CASE("grants match on label boundaries and ports", "[proxy]") {
    const Allowlist list{Network{.allow = {"example.com", "*.example.org:443", "localhost:5432", "10.0.0.5:80"}}};
    for (const auto& [text, expected] : Table<bool>{{"example.com:22", true},
                                                    {"a.example.com:22", false},
                                                    {"badexample.com:22", false},
                                                    {"a.b.example.org:443", true},
                                                    {"example.org:443", false},
                                                    {"aexample.org:443", false},
                                                    {"a.example.org:80", false},
                                                    {"a.example.org.test:443", false},
                                                    {"[::1]:5432", true},
                                                    {"127.0.0.2:5432", false},
                                                    {"localhost:5433", false},
                                                    {"10.5:80", true},
                                                    {"10.0.0.5:81", false}}) {
        CAPTURE(text);
        CHECK(list.grants(target(text)) == expected);
    }
    CHECK(list.accepts(address("10.0.0.5"), 80, {}));
    CHECK_FALSE(list.accepts(address("10.0.0.5"), 443, {}));
    CHECK_FALSE(list.accepts(address("127.0.0.1"), 5432, {}));
    CHECK(list.accepts_server_name(target("example.com:443"), "EXAMPLE.com."));
    CHECK_FALSE(list.accepts_server_name(target("example.com:443"), "a.example.org"));
    CHECK_FALSE(list.accepts_server_name(target("example.com:443"), ""));
    CHECK(list.accepts_server_name(target("10.0.0.5:80"), ""));
    CHECK_FALSE(list.accepts_server_name(target("10.0.0.5:80"), "other.test"));
    CHECK_THROWS_WITH(HostPattern::parse("*"), mentions("not HOST or HOST:PORT"));
}

TEST_CASE("a request that could be read in two ways is an error", "[proxy]") {
    for (const std::string& fields :
         {"Content-Length: 1\r\nTransfer-Encoding: chunked"s, "Content-Length: 1\r\nContent-Length: 2"s,
          "Content-Length: 1, 1"s, "Content-Length: +1"s, "Content-Length: -0"s, "Content-Length:"s,
          "Content-Length: 99999999999999999999"s, "Content-Length : 1"s, "Transfer-Encoding: gzip, chunked"s,
          "Transfer-Encoding: chunked\r\nTransfer-Encoding: chunked"s, "A: b\r\n c: d"s, "A: b\nC: d"s, "A: b\rC: d"s,
          "A: \0"s, ": b"s, "A"s}) {
        CAPTURE(fields);
        CHECK_THROWS_WITH(http::parse_request("GET / HTTP/1.1\r\n" + fields + "\r\n\r\n"), mentions("malformed"));
    }
    for (const char* head : {"", "\r\n\r\n", "GET /\r\n\r\n", "GET  / HTTP/1.1\r\n\r\n", "PRI * HTTP/2.0\r\n\r\n",
                             "GET / HTTP/1.1\r\n", "GET / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n"}) {
        CAPTURE(head);
        CHECK_THROWS_WITH(http::parse_request(head), mentions("malformed"));
    }
    for (const char* line : {"\r\n", "0x5\r\n", "-1\r\n", " 5\r\n", "5;a\nb\r\n", "10000000000000000\r\n"}) {
        CAPTURE(line);
        CHECK_THROWS_WITH(http::parse_chunk_size(line), mentions("malformed"));
    }
    for (const char* url : {"/", "ftp://a/", "http://a@b/", "http://a#@b/", "http://a\\b/", "http:///"}) {
        CAPTURE(url);
        CHECK_THROWS_WITH(http::parse_url(url), mentions("malformed"));
    }
}

TEST_CASE("a message keeps its framing, whatever Connection names", "[proxy]") {
    http::Request request = http::parse_request(
        "PUT / HTTP/1.1\r\nconnection: Content-Length, X\r\nX: 1\r\nY:  2 \r\ncontent-length: 05\r\n"
        "Proxy-Authorization: a\r\n\r\n");
    request.fields.prepare_for_next_hop(request.framing);
    CHECK(request.text() == "PUT / HTTP/1.1\r\nY: 2\r\nContent-Length: 5\r\n\r\n");

    using Kind = http::Framing::Kind;
    CHECK(http::parse_response("HTTP/1.1 200\r\n\r\n", "GET").framing.kind == Kind::until_close);
    CHECK(http::parse_response("HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\n", "HEAD").framing.kind == Kind::none);
    CHECK(http::parse_response("HTTP/1.1 304 \r\nContent-Length: 5\r\n\r\n", "GET").framing.kind == Kind::none);
    CHECK(http::parse_url("HTTP://a?b").path == "/?b");
}

TEST_CASE("the Host field has to agree", "[proxy]") {
    for (const auto& [fields, expected] : Table<bool>{{"Host: A.test:81\r\n", true},
                                                      {"Host: a.test\r\n", true},
                                                      {"Host: a.test:82\r\n", false},
                                                      {"Host: b.test\r\n", false},
                                                      {"Host: a.test\r\nHost: b.test\r\n", false},
                                                      {"", false}}) {
        CAPTURE(fields);
        const http::Request request = http::parse_request("GET / HTTP/1.1\r\n" + fields + "\r\n");
        CHECK(http::is_addressed_to(request, target("a.test:81")) == expected);
    }
}

TEST_CASE("a SOCKS5 request is read once it is whole", "[proxy]") {
    for (const char* text : {"a.test:443", "11.0.0.8:65535", "[2600::1]:1"}) {
        const std::string bytes = socks::request(target(text));
        for (std::size_t size = 0; size < bytes.size(); ++size)
            CHECK_FALSE(socks::parse_message(bytes.substr(0, size)));
        const socks::Message message = socks::parse_message(bytes + "more").value();
        CHECK(message.size == bytes.size());
        CHECK(message.target.value().text() == text);
    }
    CHECK_FALSE(socks::parse_message("\5\1\0\3\3a\0b\0\1"s).value().target);
    CHECK_THROWS_WITH(socks::parse_message("\5\1\0\2\0"s), mentions("malformed"));
}

TEST_CASE("the server name is found however the ClientHello is cut", "[proxy]") {
    using Kind = Opening::Kind;
    const std::string padding = "\0\x15"s + counted(2, "....");
    for (const std::size_t record_size : {1, 7, 16384}) {
        const std::string bytes = client_hello(padding + name_extension("a.test"), record_size);
        CHECK(read_opening(bytes).server_name == "a.test");
        for (std::size_t size = 0; size < bytes.size(); ++size) {
            REQUIRE(read_opening(bytes.substr(0, size)).kind == Kind::incomplete);
        }
    }
    for (const auto& [bytes, expected] :
         Table<Kind>{{"SSH-2.0-", Kind::not_tls},
                     {"\x17\0\0\0"s, Kind::not_tls},
                     {client_hello(padding), Kind::client_hello},
                     {client_hello(name_extension("a") + name_extension("b")), Kind::malformed},
                     {client_hello(name_extension("")), Kind::malformed},
                     {client_hello("\0\1\0\7"s), Kind::malformed},
                     {"\x15\3\1\0\2\1\0"s + client_hello(""), Kind::malformed},
                     {"\x16\3\1\0\0"s, Kind::malformed},
                     {client_hello("\0\x15"s + counted(2, std::string(20000, '.')), 1), Kind::malformed}}) {
        CAPTURE(bytes.substr(0, 100));
        CHECK(read_opening(bytes).kind == expected);
    }
}

TEST_CASE("the upstream proxy follows the caller's variables", "[proxy]") {
    const base::Environment environment{{"http_proxy", "plain.test:3128"},
                                        {"ALL_PROXY", "socks5://u:p@all.test/"},
                                        {"no_proxy", ".corp.test, b.test:22,10.0.0.0/8,fd00::1"}};
    for (const auto& [text, expected] : Table<bool>{{"a.test:1", true},
                                                    {"corp.test:1", false},
                                                    {"x.corp.test:1", false},
                                                    {"xcorp.test:1", true},
                                                    {"b.test:22", false},
                                                    {"b.test:23", true},
                                                    {"10.9.9.9:1", false},
                                                    {"11.0.0.8:1", true},
                                                    {"[fd00::1]:1", false},
                                                    {"localhost:1", false}}) {
        CAPTURE(text);
        CHECK(choose_upstream(environment, target(text), Traffic::tunnel).has_value() == expected);
    }
    CHECK(choose_upstream(environment, target("a:1"), Traffic::tunnel).value().server.text() == "all.test:1080");
    CHECK(choose_upstream(environment, target("a:1"), Traffic::plain_http).value().server.text() == "plain.test:3128");
    CHECK_THROWS_WITH(choose_upstream({{"all_proxy", "ftp://u:hunter2@a"}}, target("a:1"), Traffic::tunnel),
                      mentions("all_proxy") && !mentions("hunter2"));
}

TEST_CASE("a secret is replaced wherever the pieces end", "[proxy]") {
    const Credential one{.secret = "abab", .placeholder = "<1>"};
    const Credential two{.secret = "longer-secret", .placeholder = "<2>"};
    const std::string text = "ababab abaabab\nlonger-secretabab longer-";
    for (std::size_t size = 1; size <= text.size(); ++size) {
        Scrubber scrubber{{&one, &two}};
        std::string clean;
        for (std::size_t at = 0; at < text.size(); at += size) clean += scrubber.feed(text.substr(at, size));
        CHECK(clean + scrubber.finish() == "<1>ab aba<1>\n<2><1> longer-");
    }
    CHECK(Scrubber{{&two}}.feed("data: 1\n\n") == "data: 1\n\n");
    CHECK(Scrubber{{&two}}.feed("longer").empty());
    CHECK(Scrubber{{&two}}.feed("other!").empty());  // Or the delay would confirm a guess.
}

}  // namespace
}  // namespace stockade::executor::proxy
