#include "executor/output.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>

#include <fmt/core.h>

namespace stockade::executor {
namespace {

constexpr std::size_t recent_size = 16 << 10;

/// write(2), except that a reader who has gone does not kill this process.
ssize_t write_without_sigpipe(int fd, std::string_view bytes) {
    sigset_t sigpipe;
    sigset_t previous;
    ::sigemptyset(&sigpipe);
    ::sigaddset(&sigpipe, SIGPIPE);
    ::pthread_sigmask(SIG_BLOCK, &sigpipe, &previous);
    const ssize_t count = ::write(fd, bytes.data(), bytes.size());
    const int cause = errno;
    if (const timespec at_once{}; count < 0 && cause == EPIPE) ::sigtimedwait(&sigpipe, nullptr, &at_once);
    ::pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    errno = cause;
    return count;
}

}  // namespace

std::string_view Clipper::add(std::string_view bytes) {
    const std::string_view head = bytes.substr(0, std::min<std::uint64_t>(head_left_, bytes.size()));
    head_left_ -= head.size();
    after_head_ += bytes.size() - head.size();
    tail_ += bytes.substr(head.size());
    if (tail_.size() / 2 > tail_size_) tail_.erase(0, tail_.size() - tail_size_);
    return head;
}

std::string Clipper::rest() const {
    if (!truncated()) return tail_;
    return fmt::format("\n[stockade: {} bytes omitted]\n", after_head_ - tail_size_)
        .append(tail_, tail_.size() - tail_size_);
}

Output::Output(base::Fd pipe, std::uint64_t limit, std::optional<int> destination)
    : pipe_{std::move(pipe)}, clipper_{limit}, destination_{destination} {}

pollfd Output::awaited() const {
    return has_unsent() ? pollfd{*destination_, POLLOUT} : pollfd{pipe_.get(), POLLIN};
}

void Output::advance() {
    if (has_unsent()) {
        send_some();
    } else {
        read_some();
    }
}

std::string Output::finish() {
    while (read_some()) {
    }
    text_ += clipper_.rest();
    while (has_unsent()) {
        pollfd writable = awaited();
        ::poll(&writable, 1, -1);
        send_some();
    }
    return std::move(text_);
}

bool Output::read_some() {
    if (!pipe_) return false;
    std::array<char, 65536> buffer;
    const ssize_t count = ::read(pipe_.get(), buffer.data(), buffer.size());
    if (count > 0) {
        text_ += clipper_.add({buffer.data(), static_cast<std::size_t>(count)});
    } else if (count == 0 || errno != EAGAIN) {
        pipe_.reset();
    }
    return count > 0;
}

void Output::send_some() {
    // A pipe that polls as writable takes PIPE_BUF bytes without blocking.
    const ssize_t count = write_without_sigpipe(*destination_, std::string_view{text_}.substr(sent_, PIPE_BUF));
    if (count >= 0) {
        sent_ += count;
    } else if (errno != EINTR && errno != EAGAIN) {
        pipe_.reset();  // The command's next write fails, as it would have without us.
        sent_ = text_.size();
    }
    if (sent_ < text_.size()) return;
    recent_ += text_;
    if (recent_.size() > 2 * recent_size) recent_.erase(0, recent_.size() - recent_size);
    text_.clear();
    sent_ = 0;
}

}  // namespace stockade::executor
