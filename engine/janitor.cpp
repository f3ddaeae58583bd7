#include "engine/janitor.hpp"

#include <sys/wait.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "base/error.hpp"
#include "executor/descriptors.hpp"

namespace stockade::engine {
namespace {

[[noreturn]] void await_death(int lifeline, const std::function<void()>& chore) noexcept {
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    executor::close_all_but({lifeline});
    char nothing = 0;
    if (::read(lifeline, &nothing, 1) == 0) chore();
    ::_exit(EXIT_SUCCESS);
}

}  // namespace

Janitor::Janitor(const std::function<void()>& chore) {
    executor::FdPair ends = executor::make_socket_pair();
    pid_ = base::checked(::fork(), "start", "a process to clean up");
    if (pid_ == 0) await_death(ends.theirs.get(), chore);
    ::setpgid(pid_, pid_);  // Out of reach of a signal to the caller's whole group.
    lifeline_ = std::move(ends.ours);
}

Janitor::~Janitor() {
    ::kill(pid_, SIGKILL);
    while (::waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

}  // namespace stockade::engine
