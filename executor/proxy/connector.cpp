#include "executor/proxy/connector.hpp"

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "executor/proxy/http.hpp"

namespace stockade::executor::proxy {
namespace {

/// Returns whether it came to the end of `from`.
bool copy(int from, int to) {
    std::array<char, 64 << 10> buffer;
    for (;;) {
        const ssize_t count = TEMP_FAILURE_RETRY(::read(from, buffer.data(), buffer.size()));
        if (count <= 0) return count == 0;
        try {
            base::write_all(to, {buffer.data(), static_cast<std::size_t>(count)}, "the tunnel");
        } catch (const base::Error&) {
            return false;
        }
    }
}

base::Fd connect_to_proxy(std::string_view port) {
    const Target proxy = parse_target(fmt::format("127.0.0.1:{}", port)).value();
    const sockaddr_storage address = proxy.address().value().with_port(proxy.port);
    base::Fd socket{base::checked(::socket(AF_INET, SOCK_STREAM, 0), "open", "a socket")};
    base::checked(::connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "reach",
                  "the sandbox's proxy");
    return socket;
}

/// A byte at a time, since what follows belongs to the tunnel.
std::string read_head(int socket) {
    std::string head;
    for (char byte = 0; !head.ends_with(http::end_of_head); head += byte) {
        if (::read(socket, &byte, 1) != 1) throw base::Error{"the sandbox's proxy hung up"};
    }
    return head;
}

bool run_connector(std::string_view proxy_port, std::string_view host, std::string_view port) {
    const bool needs_brackets = base::contains(host, ":") && !host.starts_with('[');
    const std::optional<Target> target =
        parse_target(needs_brackets ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port));
    if (!target) {
        throw base::Error{
            fmt::format("'{} {}' is not a host and a port", base::printable(host), base::printable(port))};
    }
    const int socket = connect_to_proxy(proxy_port).release();  // The other thread uses it until the process ends.
    base::write_all(socket, fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n\r\n", target->text()), "the proxy");
    if (http::parse_response(read_head(socket), "CONNECT").status != 200) {
        copy(socket, STDERR_FILENO);
        return false;
    }
    std::thread{[socket] {
        copy(STDIN_FILENO, socket);
        ::shutdown(socket, SHUT_WR);
    }}.detach();
    return copy(socket, STDOUT_FILENO);
}

}  // namespace

void become_connector_if_asked(int argc, char** argv) {
    if (argc < 1 || !std::string_view{argv[0]}.starts_with(connector_prefix)) return;
    ::signal(SIGPIPE, SIG_IGN);  // A server that stops reading may have more to say.
    try {
        if (argc != 3) throw base::Error{"usage: $STOCKADE_CONNECT HOST PORT"};
        if (run_connector(argv[0] + connector_prefix.size(), argv[1], argv[2])) ::_exit(EXIT_SUCCESS);
    } catch (const std::exception& error) {
        ::dprintf(STDERR_FILENO, "stockade: %s\n", error.what());
    }
    ::_exit(EXIT_FAILURE);
}

}  // namespace stockade::executor::proxy
