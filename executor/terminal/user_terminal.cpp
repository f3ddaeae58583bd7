#include "executor/terminal/user_terminal.hpp"

#include <fcntl.h>

#include <string>

#include "base/error.hpp"

namespace stockade::executor {
namespace {

/// O_NONBLOCK on the caller's own descriptor would reach its shell too. After `su`, only /dev/tty can be opened.
base::Fd open_again(int terminal) {
    const bool is_controlling = ::tcgetsid(terminal) == ::getsid(0);
    const std::string path = is_controlling ? "/dev/tty" : "/proc/self/fd/" + std::to_string(terminal);
    unsigned number = 0;
    const bool is_master = ::ioctl(terminal, TIOCGPTN, &number) == 0;  // Opening that again would make a new pty.
    const base::Fd opened{is_master ? -1 : ::open(path.c_str(), O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC)};
    const int copy = ::fcntl(opened ? opened.get() : terminal, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    return base::Fd{base::checked(copy, "open", "the terminal")};
}

}  // namespace

termios modes_of(int terminal) {
    termios modes{};
    ::tcgetattr(terminal, &modes);
    return modes;
}

UserTerminal::UserTerminal(int descriptor) : fd_{open_again(descriptor)} {}

bool UserTerminal::is_in_foreground() const {
    const pid_t group = ::tcgetpgrp(fd());
    return group <= 0 || group == ::getpgrp();
}

winsize UserTerminal::size() const {
    winsize size{};
    ::ioctl(fd(), TIOCGWINSZ, &size);
    return size;
}

void UserTerminal::make_raw(Newlines newlines) {
    if (!is_in_foreground()) return;
    if (!saved_) saved_ = modes_of(fd());
    termios raw = *saved_;
    ::cfmakeraw(&raw);
    raw.c_cflag = saved_->c_cflag;  // A serial line's framing is not ours to change.
    if (newlines == Newlines::translated) raw.c_oflag = saved_->c_oflag;
    ::tcsetattr(fd(), TCSANOW, &raw);
}

void UserTerminal::restore() {
    // In the background, the shell has taken the terminal back and set modes of its own.
    if (saved_ && is_in_foreground()) ::tcsetattr(fd(), TCSANOW, &*saved_);
    saved_.reset();
}

}  // namespace stockade::executor
