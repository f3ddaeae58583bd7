#include "executor/signal_relay.hpp"

#include <sys/signalfd.h>

#include "base/error.hpp"

namespace stockade::executor {
namespace {

sigset_t set_of(std::initializer_list<int> signals) {
    sigset_t set;
    ::sigemptyset(&set);
    for (const int signal : signals) ::sigaddset(&set, signal);
    return set;
}

bool is_foreground_job() {
    return ::tcgetpgrp(STDIN_FILENO) == ::getpgrp();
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
    while (take() != 0) {
    }
    ::pthread_sigmask(SIG_SETMASK, &callers_mask_, nullptr);
}

int SignalRelay::take() const {
    signalfd_siginfo info{};
    return ::read(fd(), &info, sizeof info) > 0 ? static_cast<int>(info.ssi_signo) : 0;
}

void SignalRelay::forward(const Sandbox& sandbox) {
    while (const int signal = take()) {
        if (signal == SIGTSTP || signal == SIGCONT) asked_to_stop_ = signal == SIGTSTP;
        sandbox.signal_command(signal);
    }
}

void SignalRelay::follow_stop(const Sandbox& sandbox) {
    // A stopped supervisor enforces no timeout, so a command may stop it unasked only while a person is watching, as
    // when an editor reads Ctrl-Z itself.
    if (!std::exchange(asked_to_stop_, false) && !is_foreground_job()) return;
    const sigset_t stop = set_of({SIGTSTP});
    ::raise(SIGTSTP);
    ::pthread_sigmask(SIG_UNBLOCK, &stop, nullptr);
    ::pthread_sigmask(SIG_BLOCK, &stop, nullptr);

    // The kernel does not stop an orphaned process group, and then no SIGCONT comes to be forwarded.
    sigset_t pending;
    ::sigpending(&pending);
    if (::sigismember(&pending, SIGCONT) == 0) sandbox.signal_command(SIGCONT);
}

}  // namespace stockade::executor
