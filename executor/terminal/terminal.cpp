#include "executor/terminal/terminal.hpp"

#include <algorithm>
#include <cerrno>

#include "base/file.hpp"
#include "executor/limits/usage.hpp"
#include "executor/parcel.hpp"
#include "executor/run.hpp"
#include "executor/terminal/pty.hpp"
#include "executor/terminal/readers.hpp"

namespace stockade::executor {
namespace {

using namespace std::chrono_literals;

enum Slot { pty, keyboard, screen_slot };

constexpr tcflag_t line_modes = ICANON | ECHO | ISIG;
constexpr std::size_t chunk_size = 4096;  // A terminal gives no more at once.
constexpr int most_buffered_chunks = 64;

int screen_among(const std::vector<int>& descriptors) {
    return descriptors.front() == STDIN_FILENO && descriptors.size() > 1 ? descriptors[1] : descriptors.front();
}

bool is_readable(int fd) {
    pollfd readable{fd, POLLIN};
    return ::poll(&readable, 1, 0) > 0;
}

}  // namespace

std::unique_ptr<Terminal> Terminal::for_command(const Command& command, std::optional<std::uint64_t> limit) {
    std::vector<int> descriptors{STDIN_FILENO};
    if (command.streams == Streams::inherit) descriptors.insert(descriptors.end(), {STDOUT_FILENO, STDERR_FILENO});
    for (const int fd : command.descriptors) {
        if (fd > STDERR_FILENO) descriptors.push_back(fd);
    }
    std::erase_if(descriptors, [](int fd) { return ::isatty(fd) == 0; });
    if (descriptors.empty()) return nullptr;
    return std::make_unique<Terminal>(std::move(descriptors), limit.value_or(UINT64_MAX));
}

Terminal::Terminal(std::vector<int> descriptors, std::uint64_t limit)
    : descriptors_{std::move(descriptors)},
      keyboard_{descriptors_.front()},
      screen_{screen_among(descriptors_), limit},
      size_{keyboard_.size()} {
    PtySettings settings{.modes = modes_of(keyboard_.fd()), .size = size_};
    // Otherwise they may be those of the shell's line editor, or of a pager.
    settings.has_modes =
        keyboard_.is_in_foreground() && (carries(STDOUT_FILENO) || (settings.modes.c_lflag & ICANON) != 0);
    if (settings.has_modes) first_modes_ = settings.modes.c_lflag & line_modes;
    base::write_all(link_.ours.get(), to_bytes(settings), "the sandbox's terminal");
}

bool Terminal::carries(int descriptor) const {
    return std::ranges::find(descriptors_, descriptor) != descriptors_.end();
}

void Terminal::connect() {
    Parcel parcel = receive_parcel(link_.ours.get());
    if (parcel.descriptors.size() != 2) return;
    master_ = std::move(parcel.descriptors[0]);
    slave_ = std::move(parcel.descriptors[1]);
}

std::array<pollfd, Terminal::slots> Terminal::awaited() const {
    const auto events = static_cast<short>((screen_.is_behind() ? 0 : POLLIN) | (keys_.empty() ? 0 : POLLOUT));
    const bool takes_keys = keys_.empty() && !is_line_held_ && keyboard_.is_in_foreground();
    return {{{events != 0 ? master_.get() : -1, events},
             {master_ ? keyboard_.fd() : -1, static_cast<short>(takes_keys ? POLLIN : 0)},
             screen_.awaited()}};
}

void Terminal::advance(std::span<const pollfd> polled) {
    patience_ = std::min(2 * patience_, 50ms);
    if ((polled[keyboard].revents & (POLLHUP | POLLERR)) != 0) hang_up();
    if (master_) {
        const std::string output = screen_.is_behind() ? "" : read_output();
        follow_modes();  // In between, so that echo is off by the time a password prompt shows.
        screen_.show(output);
        follow_size();
        if (polled[keyboard].revents != 0 || is_line_held_) read_keys();
        if (!keys_.empty()) send_keys();
    }
    if (polled[screen_slot].revents != 0) screen_.send_some();
}

std::string Terminal::read_output() {
    std::array<char, chunk_size + 1> buffer;
    ssize_t count = ::read(master_.get(), buffer.data(), chunk_size);
    if (count <= 0) return "";
    // The screen has to see "\r\n" in one piece.
    if (buffer[count - 1] == '\r' && ::read(master_.get(), &buffer[count], 1) > 0) ++count;
    return {buffer.data(), static_cast<std::size_t>(count)};
}

void Terminal::follow_modes() {
    const tcflag_t modes = modes_of(master_.get()).c_lflag & line_modes;
    const bool needs_every_key = modes != first_modes_ || (modes & ICANON) == 0;
    if (!keyboard_.is_raw()) {
        if (needs_every_key) make_raw();
    } else if (!keyboard_.is_in_foreground() || (!needs_every_key && !carries(STDOUT_FILENO))) {
        // Only in a pipeline, where a pager may be waiting. A shell or a REPL switches back and forth at every line.
        keyboard_.restore();
    }
}

void Terminal::make_raw() {
    using Newlines = UserTerminal::Newlines;
    if (!keyboard_.is_in_foreground()) return;
    screen_.stop_clipping();  // Or the screen would freeze in the middle of an editing session.
    keyboard_.make_raw(carries(STDOUT_FILENO) ? Newlines::untouched : Newlines::translated);
}

void Terminal::follow_size() {
    const winsize size = keyboard_.size();
    if (size.ws_row == size_.ws_row && size.ws_col == size_.ws_col) return;
    size_ = size;
    ::ioctl(master_.get(), TIOCSWINSZ, &size_);
}

bool Terminal::is_line_wanted() {
    int waiting = 0;
    ::ioctl(keyboard_.fd(), FIONREAD, &waiting);
    // A program that only ever glances at its input cannot be seen waiting, so a further Enter sends the line anyway.
    const int before = std::exchange(held_bytes_, waiting);
    if (is_line_held_ && waiting == before + 1 && (modes_of(keyboard_.fd()).c_lflag & ICANON) != 0) return true;

    if (screen_.is_behind() || is_readable(slave_.get())) return false;
    if (has_blocked_reader(slave_.get())) return true;
    const Clock::time_point start = Clock::now();
    if (start < next_search_) return false;
    if (has_polling_reader(slave_.get())) return true;
    next_search_ = start + 20 * (Clock::now() - start);
    return false;
}

void Terminal::read_keys() {
    const bool has_input = keyboard_.is_in_foreground() && is_readable(keyboard_.fd());
    is_line_held_ = has_input && !keyboard_.is_raw() && !is_line_wanted();
    if (!has_input || is_line_held_) return;
    if (!keyboard_.is_raw()) screen_.show(read_output());  // What came before the echo.

    std::array<char, chunk_size> buffer;
    const ssize_t count = ::read(keyboard_.fd(), buffer.data(), buffer.size());
    if (count < 0) {
        if (errno != EAGAIN && errno != EINTR) hang_up();
        return;
    }
    const std::string_view keys{buffer.data(), static_cast<std::size_t>(count)};
    const termios theirs = modes_of(keyboard_.fd());
    const termios ours = modes_of(master_.get());
    keys_ += keys;
    if ((theirs.c_lflag & ours.c_lflag & ECHO) != 0) screen_.skip_echo_of(keys);
    if ((theirs.c_lflag & ICANON) != 0 && !keys.ends_with('\n')) keys_ += static_cast<char>(ours.c_cc[VEOF]);
    took_suspend_key_ = keys.find(static_cast<char>(theirs.c_cc[VSUSP])) != std::string_view::npos;
    patience_ = 1ms;
}

void Terminal::send_keys() {
    const ssize_t count = ::write(master_.get(), keys_.data(), keys_.size());
    if (count >= 0) {
        keys_.erase(0, count);
    } else if (errno != EAGAIN && errno != EINTR) {
        keys_.clear();
    }
}

void Terminal::hang_up() {
    master_.reset();
    slave_.reset();
    keys_.clear();
}

bool Terminal::press_key_for(int signal) const {
    return ::ioctl(master_.get(), TIOCSIG, signal) == 0;
}

void Terminal::release() {
    keyboard_.restore();
    // Bounded, since a background process may still be writing.
    for (int chunk = 0; master_ && chunk < most_buffered_chunks; ++chunk) {
        const std::string output = read_output();
        if (output.empty()) break;
        screen_.show(output);
    }
}

void Terminal::finish(Result& result) {
    screen_.stop_clipping();
    screen_.flush();
    result.truncated = result.truncated || screen_.truncated();
    if (carries(STDERR_FILENO)) result.last_errors = screen_.recent();
}

void Terminal::resume() {
    if (keyboard_.is_raw()) make_raw();
}

}  // namespace stockade::executor
