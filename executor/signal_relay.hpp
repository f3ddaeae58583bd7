#pragma once

#include <csignal>

#include "base/fd.hpp"
#include "executor/sandbox.hpp"

namespace stockade::executor {

class Terminal;

/// The command has a session of its own, out of the terminal's reach. While a relay exists, the signals that a user or
/// a terminal sends to this process are held back, to be passed on to the command.
class SignalRelay {
public:
    SignalRelay();
    SignalRelay(const SignalRelay&) = delete;
    SignalRelay& operator=(const SignalRelay&) = delete;
    ~SignalRelay();

    [[nodiscard]] const sigset_t& callers_mask() const { return callers_mask_; }

    /// Readable when there is something to forward.
    [[nodiscard]] int fd() const { return pending_.get(); }
    /// `terminal` may be null, here and below.
    void forward(const Sandbox& sandbox, Terminal* terminal);

    /// Stops this process as the command has stopped, so that the user's shell sees it, and resumes both together.
    void follow_stop(const Sandbox& sandbox, Terminal* terminal);

private:
    struct Held {
        int signal = 0;  ///< 0 if there is none.
        bool is_from_terminal = false;
    };
    [[nodiscard]] Held take() const;

    sigset_t callers_mask_{};
    base::Fd pending_;
    bool asked_to_stop_ = false;
};

}  // namespace stockade::executor
