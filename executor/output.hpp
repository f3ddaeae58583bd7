#pragma once

#include <poll.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace stockade::executor {

/// Cuts a stream down to its head and its tail, `limit` bytes together, in memory proportional to the limit.
class Clipper {
public:
    explicit Clipper(std::uint64_t limit) : head_left_{limit - limit / 2}, tail_size_{limit / 2} {}

    /// Takes the next bytes, and returns those that belong to the head.
    std::string_view add(std::string_view bytes);

    /// What follows the head once the stream is over: a marker line if bytes were dropped, and the tail.
    [[nodiscard]] std::string rest() const;

    [[nodiscard]] bool truncated() const { return after_head_ > tail_size_; }

private:
    std::uint64_t head_left_, tail_size_;
    std::uint64_t after_head_ = 0;
    std::string tail_;
};

/// One of the command's output streams, read from a pipe, clipped, and then kept or passed on.
class Output {
public:
    /// Without a `destination`, the text is kept.
    Output(base::Fd pipe, std::uint64_t limit, std::optional<int> destination);

    /// What to poll for before `advance`. A slow destination holds up the command, but never the supervisor.
    [[nodiscard]] pollfd awaited() const;
    void advance();

    /// Handles what is left once no writer lives, and returns the kept text.
    std::string finish();

    [[nodiscard]] bool truncated() const { return clipper_.truncated(); }
    /// The last few KiB that were passed on.
    [[nodiscard]] const std::string& recent() const { return recent_; }

private:
    [[nodiscard]] bool has_unsent() const { return destination_ && sent_ < text_.size(); }
    bool read_some();
    void send_some();

    base::Fd pipe_;
    Clipper clipper_;
    std::optional<int> destination_;
    std::string text_, recent_;
    std::size_t sent_ = 0;
};

}  // namespace stockade::executor
