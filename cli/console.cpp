#include "cli/console.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace stockade::cli {
namespace {

/// Leaves errno set on failure.
bool write_fully(int fd, std::string_view text) {
    while (!text.empty()) {
        const ssize_t count = ::write(fd, text.data(), text.size());
        if (count >= 0) {
            text.remove_prefix(static_cast<std::size_t>(count));
        } else if (errno == EAGAIN) {
            wait_until_ready(fd, POLLOUT);
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

}  // namespace

void prepare_console() {
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(fd, F_GETFD) >= 0) continue;
        // Opened the wrong way round, so that using it still fails with EBADF.
        base::checked(::open("/dev/null", fd == STDIN_FILENO ? O_WRONLY : O_RDONLY), "open", "/dev/null");
    }
    std::signal(SIGCHLD, SIG_DFL);
    // A handler, since SIG_IGN would be inherited by the programs that we start.
    std::signal(SIGPIPE, [](int) {});
}

void print(std::string_view text) {
    if (try_print(text)) return;
    if (errno == EPIPE) throw ReaderGone{};
    base::throw_errno("write", "standard output");
}

bool try_print(std::string_view text) {
    return write_fully(STDOUT_FILENO, text);
}

void print_to_stderr(std::string_view text) {
    write_fully(STDERR_FILENO, text);
}

void tell(std::string_view message) {
    print_to_stderr(fmt::format("stockade: {}\n", base::printable(message)));
}

void tell_each(std::span<const std::string> messages) {
    for (const std::string& message : messages) tell(message);
}

void wait_until_ready(int fd, short events) {
    pollfd entry{.fd = fd, .events = events};
    ::poll(&entry, 1, -1);
}

}  // namespace stockade::cli
