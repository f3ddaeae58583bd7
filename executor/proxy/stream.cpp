#include "executor/proxy/stream.hpp"

#include <fcntl.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>
#include <optional>

#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/error.hpp"

namespace stockade::executor::proxy {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;
using Protocol = asio::generic::stream_protocol;

constexpr std::size_t smallest_buffer = 8 << 10;
constexpr std::size_t largest_buffer = 256 << 10;
constexpr int pipe_size = 1 << 20;

void check(const error_code& error) {
    if (error) throw base::Error{error.message()};
}

/// Nothing if it would block, and 0 if the connection is over.
std::optional<std::size_t> move_bytes(int from, int to, std::size_t size) {
    const ssize_t count = ::splice(from, nullptr, to, nullptr, size, SPLICE_F_MOVE | SPLICE_F_NONBLOCK);
    if (count < 0 && errno == EAGAIN) return std::nullopt;
    return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
}

class Socket final : public Stream {
public:
    Socket(const asio::any_io_executor& executor, base::Fd fd) : socket_{executor} {
        // Neither applies to a socket that is not TCP, and nothing depends on them but speed and tidiness.
        const int on = 1;
        ::setsockopt(fd.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
        ::setsockopt(fd.get(), SOL_SOCKET, SO_KEEPALIVE, &on, sizeof on);
        socket_.assign(Protocol{AF_UNSPEC, 0}, fd.get());
        fd.release();
    }

    Task<> connect(sockaddr_storage address) {
        const Protocol::endpoint endpoint{&address, sizeof address};
        error_code error;
        co_await socket_.async_connect(endpoint, asio::redirect_error(asio::use_awaitable, error));
        check(error);
    }

    Task<> write(std::string_view bytes) override {
        error_code error;
        while (!bytes.empty()) {
            const std::size_t count = co_await socket_.async_write_some(
                asio::buffer(bytes), asio::redirect_error(asio::use_awaitable, error));
            check(error);
            bytes.remove_prefix(count);
        }
    }

    Task<> finish_writing() override {
        ::shutdown(socket_.native_handle(), SHUT_WR);
        co_return;
    }

    Task<std::uint64_t> splice_to(Stream& to, std::uint64_t limit) override {
        auto* target = dynamic_cast<Socket*>(&to);
        std::array<int, 2> ends{};
        if (target == nullptr || !is_streaming() || limit < largest_buffer || ::pipe2(ends.data(), O_CLOEXEC) != 0)
            co_return 0;
        const base::Fd out{ends[0]};
        const base::Fd in{ends[1]};
        ::fcntl(in.get(), F_SETPIPE_SZ, pipe_size);  // A smaller pipe only takes more turns.
        socket_.native_non_blocking(true);
        target->socket_.native_non_blocking(true);

        std::uint64_t moved = 0;
        while (moved < limit) {
            // Even if data is there: other connections need their turn.
            co_await wait_for(Protocol::socket::wait_read);
            const std::optional<std::size_t> count =
                move_bytes(socket_.native_handle(), in.get(), std::min<std::uint64_t>(limit - moved, pipe_size));
            if (count == 0U) break;
            for (std::size_t left = count.value_or(0); left > 0;) {
                const std::optional<std::size_t> sent = move_bytes(out.get(), target->socket_.native_handle(), left);
                if (sent == 0U) throw base::Error{"the connection closed early"};
                if (!sent) co_await target->wait_for(Protocol::socket::wait_write);
                left -= sent.value_or(0);
            }
            moved += count.value_or(0);
        }
        co_return moved;
    }

private:
    Task<> wait_for(Protocol::socket::wait_type readiness) {
        error_code error;
        co_await socket_.async_wait(readiness, asio::redirect_error(asio::use_awaitable, error));
        check(error);
    }

    Task<std::size_t> read_some(std::span<char> space) override {
        error_code error;
        const std::size_t count = co_await socket_.async_read_some(asio::buffer(space.data(), space.size()),
                                                                   asio::redirect_error(asio::use_awaitable, error));
        if (error != asio::error::eof) check(error);
        co_return count;
    }

    Protocol::socket socket_;
};

Task<> discard(Stream& stream) {
    while (!stream.ended()) {
        stream.consume(stream.pending().size());
        co_await stream.await_data();
    }
}

}  // namespace

Task<> Stream::fill() {
    if (ended_) co_return;
    const bool was_full = end_ == buffer_.size();
    if (begin_ > 0) std::ranges::copy(pending(), buffer_.begin());
    end_ -= std::exchange(begin_, 0);
    if (was_full) buffer_.resize(std::clamp(buffer_.size() * 2, smallest_buffer, largest_buffer));
    if (end_ == buffer_.size()) throw base::Error{"a message is too long"};
    const std::span<char> space = std::span{buffer_}.subspan(end_);
    const std::size_t count = co_await read_some(space);
    end_ += count;
    ended_ = count == 0;
}

bool Stream::is_streaming() const {
    return pending().empty() && !ended_ && buffer_.size() >= largest_buffer / 4;
}

Task<std::uint64_t> Stream::splice_to(Stream& /*to*/, std::uint64_t /*limit*/) {
    co_return 0;
}

Task<> Stream::await_data() {
    if (pending().empty()) co_await fill();
}

Task<> Stream::read_more() {
    co_await fill();
    if (ended_) throw base::Error{"the connection closed early"};
}

Task<std::string> Stream::take(std::size_t size) {
    while (pending().size() < size) co_await read_more();
    std::string taken{pending().substr(0, size)};
    consume(size);
    co_return taken;
}

Task<std::string> Stream::take_through(std::string_view delimiter, std::size_t limit) {
    std::size_t searched = 0;
    for (;;) {
        const std::size_t found = pending().substr(0, limit).find(delimiter, searched);
        if (found != std::string_view::npos) co_return co_await take(found + delimiter.size());
        if (pending().size() >= limit) throw base::Error{"a message's head is too long"};
        searched = pending().size() - std::min(pending().size(), delimiter.size());
        co_await read_more();
    }
}

Task<std::unique_ptr<Stream>> adopt(base::Fd socket) {
    const auto executor = co_await asio::this_coro::executor;
    // These are on loopback, where the pacing of an algorithm such as BBR only costs timers.
    constexpr std::string_view unpaced = "reno";
    ::setsockopt(socket.get(), IPPROTO_TCP, TCP_CONGESTION, unpaced.data(), unpaced.size());
    co_return std::make_unique<Socket>(executor, std::move(socket));
}

Task<std::unique_ptr<Stream>> connect(base::Fd socket, Address address, std::uint16_t port) {
    const auto executor = co_await asio::this_coro::executor;
    auto stream = std::make_unique<Socket>(executor, std::move(socket));
    const sockaddr_storage destination = address.with_port(port);
    co_await stream->connect(destination);
    co_return stream;
}

Task<> pump(Stream& from, Stream& to) {
    for (;;) {
        co_await from.await_data();
        const std::string_view piece = from.pending();
        if (piece.empty()) break;
        co_await to.write(piece);
        from.consume(piece.size());
        co_await from.splice_to(to, UINT64_MAX);
    }
    co_await to.finish_writing();
}

Task<> linger(Stream& stream) {
    constexpr std::chrono::seconds patience{2};
    co_await stream.finish_writing();
    co_await either(discard(stream), pause(patience));
}

}  // namespace stockade::executor::proxy
