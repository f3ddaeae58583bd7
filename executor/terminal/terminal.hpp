#pragma once

#include <poll.h>

#include <array>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "executor/descriptors.hpp"
#include "executor/spec.hpp"
#include "executor/terminal/screen.hpp"
#include "executor/terminal/user_terminal.hpp"

namespace stockade::executor {

struct Result;

/// Relays between the user's terminal and a pty that the sandbox makes for the command.
///
/// At first the user's terminal keeps its modes, and a typed line stays in it until the command asks for input: so
/// type-ahead reaches the shell, and a pager later in the pipeline gets its keys. Once the command changes the pty's
/// modes, the user's terminal is made raw and every byte is passed on. A background job does neither.
class Terminal {
public:
    /// Null if the command would inherit no terminal. `limit` is on the output until the terminal is made raw.
    static std::unique_ptr<Terminal> for_command(const Command& command, std::optional<std::uint64_t> limit);

    Terminal(std::vector<int> descriptors, std::uint64_t limit);

    /// The command's descriptors that are the pty. The launcher gets the stand-in under each of these numbers.
    [[nodiscard]] const std::vector<int>& descriptors() const { return descriptors_; }
    [[nodiscard]] bool carries(int descriptor) const;
    base::Fd take_stand_in() { return std::move(link_.theirs); }

    /// Waits until a started sandbox has made the pty, or has failed.
    void connect();

    /// What to poll for before `advance`, and for how long at most: nothing announces a change of modes.
    static constexpr std::size_t slots = 3;
    [[nodiscard]] std::array<pollfd, slots> awaited() const;
    [[nodiscard]] std::chrono::milliseconds patience() const { return patience_; }
    void advance(std::span<const pollfd> polled);

    /// Sends SIGINT, SIGQUIT or SIGTSTP to the pty's foreground job, as its key would. False if that is not possible.
    [[nodiscard]] bool press_key_for(int signal) const;

    [[nodiscard]] bool is_in_foreground() const { return ::tcgetpgrp(keyboard_.fd()) == ::getpgrp(); }
    /// Whether the last input was a Ctrl-Z that the rest of our job, because the terminal is raw, has not seen.
    [[nodiscard]] bool took_suspend_key() const { return keyboard_.is_raw() && took_suspend_key_; }

    /// Restores the user's modes and takes what the pty still holds, as before a stop or at the end.
    void release();
    /// After SIGCONT, since a shell resets the modes when a job stops.
    void resume();

    /// Passes on the rest of the output, and adds what is known of it to `result`.
    void finish(Result& result);

    Screen& screen() { return screen_; }

private:
    using Clock = std::chrono::steady_clock;

    std::string read_output();
    void follow_modes();
    void follow_size();
    void make_raw();
    bool is_line_wanted();
    void read_keys();
    void send_keys();
    void hang_up();

    std::vector<int> descriptors_;
    UserTerminal keyboard_;
    Screen screen_;
    FdPair link_ = make_socket_pair();
    base::Fd master_, slave_;
    winsize size_{};
    tcflag_t first_modes_ = ICANON | ECHO | ISIG;
    std::string keys_;
    bool took_suspend_key_ = false;
    bool is_line_held_ = false;
    int held_bytes_ = 0;
    Clock::time_point next_search_;
    std::chrono::milliseconds patience_{1};
};

}  // namespace stockade::executor
