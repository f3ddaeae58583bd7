#pragma once

#include <sys/ioctl.h>
#include <termios.h>

#include <optional>

#include "base/fd.hpp"

namespace stockade::executor {

/// A terminal's modes; all zero once it has hung up.
termios modes_of(int terminal);

/// The terminal that one of the caller's descriptors is open on. Its modes are changed only from the foreground, and
/// put back when this object goes.
class UserTerminal {
public:
    explicit UserTerminal(int descriptor);
    UserTerminal(const UserTerminal&) = delete;
    UserTerminal& operator=(const UserTerminal&) = delete;
    ~UserTerminal() { restore(); }

    /// Does not block, unless the terminal could not be opened again.
    [[nodiscard]] int fd() const { return fd_.get(); }

    /// True too if it is not our controlling terminal, since job control then does not apply.
    [[nodiscard]] bool is_in_foreground() const;
    [[nodiscard]] winsize size() const;

    [[nodiscard]] bool is_raw() const { return saved_.has_value(); }
    enum class Newlines { translated, untouched };
    void make_raw(Newlines newlines);
    void restore();

private:
    base::Fd fd_;
    std::optional<termios> saved_;
};

}  // namespace stockade::executor
