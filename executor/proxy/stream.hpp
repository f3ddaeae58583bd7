#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"
#include "executor/proxy/address.hpp"
#include "executor/proxy/task.hpp"

namespace stockade::executor::proxy {

/// A connection, with a buffer of at most 256 KiB for what has been read and not yet used. One task may read while
/// another writes, and a read that is cancelled loses nothing.
class Stream {
public:
    Stream() = default;
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    virtual ~Stream() = default;

    /// Valid until the next read.
    [[nodiscard]] std::string_view pending() const { return {buffer_.data() + begin_, end_ - begin_}; }
    void consume(std::size_t size) { begin_ += size; }

    /// Whether the peer has said that it sends no more.
    [[nodiscard]] bool ended() const { return ended_; }

    Task<> await_data();  ///< Afterwards nothing is pending only if the stream has ended.
    Task<> read_more();   ///< Fails if it has ended.
    Task<std::string> take(std::size_t size);
    Task<std::string> take_through(std::string_view delimiter, std::size_t limit);

    virtual Task<> write(std::string_view bytes) = 0;
    virtual Task<> finish_writing() = 0;

    /// Moves up to `limit` bytes to another stream inside the kernel, and returns how many; fewer only at the end.
    /// It moves none unless both are plain sockets, nothing is pending, and enough has come to be worth a pipe.
    virtual Task<std::uint64_t> splice_to(Stream& to, std::uint64_t limit);

protected:
    [[nodiscard]] bool is_streaming() const;

private:
    /// Gives 0 at the end.
    virtual Task<std::size_t> read_some(std::span<char> space) = 0;

    Task<> fill();

    std::vector<char> buffer_;
    std::size_t begin_ = 0, end_ = 0;
    bool ended_ = false;
};

/// Takes over a connected socket.
Task<std::unique_ptr<Stream>> adopt(base::Fd socket);

/// Connects a new socket, which decides the network namespace.
Task<std::unique_ptr<Stream>> connect(base::Fd socket, Address address, std::uint16_t port);

/// Passes on all that comes, and then its end.
Task<> pump(Stream& from, Stream& to);

/// Ends a connection so that the peer gets what was written, which closing with unread input would discard.
Task<> linger(Stream& stream);

}  // namespace stockade::executor::proxy
