#pragma once

#include <poll.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "executor/output.hpp"
#include "executor/terminal/user_terminal.hpp"

namespace stockade::executor {

/// The way from the command's pty to the user's terminal.
class Screen {
public:
    Screen(int descriptor, std::uint64_t limit) : terminal_{descriptor}, clipper_{limit} {}

    /// Queues what the pty has put out.
    void show(std::string_view bytes);

    /// The user's terminal has echoed `line` already, so the pty's echo of it, which comes next, is left out.
    void skip_echo_of(std::string_view line);

    /// Queues the tail that the limit has held back, and lifts the limit.
    void stop_clipping();

    [[nodiscard]] bool is_behind() const { return !unsent_.empty(); }
    [[nodiscard]] pollfd awaited() const { return {is_behind() ? terminal_.fd() : -1, POLLOUT}; }
    void send_some();
    void flush();  ///< Blocks.

    [[nodiscard]] bool truncated() const { return truncated_; }
    /// The last few KiB, with plain newlines.
    [[nodiscard]] std::string recent() const;

private:
    void queue(std::string_view bytes);

    UserTerminal terminal_;
    Clipper clipper_;
    bool truncated_ = false;
    std::string unsent_, echo_, recent_;
};

}  // namespace stockade::executor
