#include "executor/signal_relay.hpp"

#include <sys/signalfd.h>

#include "base/error.hpp"
#include "executor/terminal/terminal.hpp"

namespace stockade::executor {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
    sigset_t set;
    ::sigemptyset(&set);
    for (const int signal : signals) ::sigaddset(&set, signal);
    return set;
}

}  // namespace

SignalRelay::SignalRelay() {
    const sigset_t relayed =
        set_of({SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH, SIGTSTP, SIGCONT});
    pending_.reset(base::checked(::signalfd(-1, &relayed, SFD_CLOEXEC | SFD_NONBLOCK), "watch", "signals"));
    ::pthread_sigmask(SIG_BLOCK, &relayed, &callers_mask_);
}

SignalRelay::~SignalRelay() {
    // These were meant for a command that is over, and the caller still has to clean up after it.
    while (take().signal != 0) {
    }
    ::pthread_sigmask(SIG_SETMASK, &callers_mask_, nullptr);
}

SignalRelay::Held SignalRelay::take() const {
    signalfd_siginfo info{};
    if (::read(fd(), &info, sizeof info) <= 0) return {};
    return {static_cast<int>(info.ssi_signo), info.ssi_code == SI_KERNEL};
}

void SignalRelay::forward(const Sandbox& sandbox, Terminal* terminal) {
    for (Held held = take(); held.signal != 0; held = take()) {
        const int signal = held.signal;
        if (signal == SIGTSTP || signal == SIGCONT) asked_to_stop_ = signal == SIGTSTP;
        if (terminal != nullptr) {
            if (signal == SIGCONT) terminal->resume();
            // The pty sends its own SIGWINCH, once it has the new size.
            if (held.is_from_terminal && (signal == SIGWINCH || terminal->press_key_for(signal))) continue;
        }
        sandbox.signal_command(signal);
    }
}

void SignalRelay::follow_stop(const Sandbox& sandbox, Terminal* terminal) {
    // A stopped supervisor enforces no timeout, so a command may stop it unasked only while a person is watching, as
    // when an editor reads Ctrl-Z itself.
    if (!std::exchange(asked_to_stop_, false) && (terminal == nullptr || !terminal->is_in_foreground())) return;
    const bool stops_whole_job = terminal != nullptr && terminal->took_suspend_key();
    if (terminal != nullptr) {
        terminal->release();
        terminal->screen().flush();
    }
    const sigset_t stop = set_of({SIGTSTP});
    ::kill(stops_whole_job ? 0 : ::getpid(), SIGTSTP);
    ::pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);

    // The kernel does not stop an orphaned process group, and then no SIGCONT comes to be forwarded.
    sigset_t pending;
    ::sigpending(&pending);
    if (::sigismember(&pending, SIGCONT) == 0) sandbox.signal_command(SIGCONT);
}

}  // namespace stockade::executor
