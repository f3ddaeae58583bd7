#include "executor/launcher/init.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"
#include "executor/descriptors.hpp"
#include "executor/launcher/landlock.hpp"
#include "executor/launcher/privileges.hpp"
#include "executor/limits/leash.hpp"
#include "executor/limits/usage.hpp"
#include "executor/live/reaper.hpp"
#include "executor/terminal/pty.hpp"

namespace stockade::executor {
namespace {

std::vector<char*> pointers_to(const std::vector<std::string>& strings) {
    std::vector<char*> pointers;
    pointers.reserve(strings.size() + 1);
    for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
    pointers.push_back(nullptr);
    return pointers;
}

/// Runs in PID 1's memory, after vfork. Returns only by ending the process.
[[noreturn]] void become_command(char* const* argv, const Plan& plan, const char* printable_name) {
    // A group whose parent is in the same session is not orphaned, so Ctrl-Z can stop it.
    ::setpgid(0, 0);
    if (!plan.terminal.empty()) ::tcsetpgrp(plan.terminal.front(), ::getpid());
    // Language runtimes ignore these two for their own sake, and a pipeline relies on the first.
    ::signal(SIGPIPE, SIG_DFL);
    ::signal(SIGXFSZ, SIG_DFL);
    ::sigprocmask(SIG_SETMASK, &plan.signal_mask, nullptr);
    ::execvp(argv[0], argv);

    const int cause = errno;
    const bool searched = cause == ENOENT && std::strchr(argv[0], '/') == nullptr;
    ::dprintf(STDERR_FILENO, "stockade: %s: %s\n", printable_name,
              searched ? "command not found" : std::strerror(cause));
    ::_exit(cause == ENOENT ? 127 : 126);
}

/// After vfork, which no exception may leave. Returns false, and says why in the parent's memory.
bool confine(const Leash& leash, const Custody& custody, std::string& failure) noexcept {
    try {
        if (!leash.restrain()) base::throw_errno("apply", "the limits");
        custody.confine_command();
        return true;
    } catch (const std::exception& error) {
        failure = error.what();
        return false;
    }
}

pid_t start_command(const Plan& plan, const Leash& leash, const Custody& custody) {
    const std::vector<char*> argv = pointers_to(plan.argv);
    std::vector<char*> environment = pointers_to(plan.environment);
    const std::string name = base::printable(plan.argv.front());
    char** const own_environment = std::exchange(environ, environment.data());  // execvp takes PATH from there.
    const auto failure =
        std::make_unique<std::string>();  // Not on the stack, where the compiler would think it unchanged.
    const pid_t command = ::vfork();
    if (command == 0) {
        if (confine(leash, custody, *failure)) become_command(argv.data(), plan, name.c_str());
        ::_exit(EXIT_FAILURE);
    }
    environ = own_environment;
    if (!failure->empty()) throw base::Error{*failure};
    return base::checked(command, "start", "the command");
}

/// Reaps what has ended, and gives the command's wait status if it is among them.
std::optional<int> reap(pid_t command, const base::Fd& children, const Channel& channel) {
    signalfd_siginfo info{};
    if (::read(children.get(), &info, sizeof info) < 0) return std::nullopt;
    int status = 0;
    for (pid_t pid = 0; (pid = ::waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0;) {
        if (pid != command) continue;
        if (!WIFSTOPPED(status)) return status;
        channel.send({Message::Kind::stopped, WSTOPSIG(status)});
    }
    return std::nullopt;
}

/// Gives the command's wait status, or nothing if the caller has gone.
std::optional<int> serve(pid_t command, const base::Fd& children, const Channel& channel, const Leash& leash,
                         Custody& custody, int attended) {
    for (;;) {
        std::array<pollfd, 4> awaited{
            {{children.get(), POLLIN}, {channel.fd(), POLLIN}, {leash.fd(), POLLIN}, {attended, POLLIN}}};
        if (::poll(awaited.data(), awaited.size(), -1) < 0 && errno != EINTR) return std::nullopt;
        if (const std::optional<int> status = reap(command, children, channel)) return status;
        if (awaited[2].revents != 0) return W_EXITCODE(0, SIGKILL);
        if ((awaited[3].revents & POLLIN) != 0) custody.attend();
        if (awaited[1].revents == 0) continue;
        const std::optional<Message> request = channel.receive();
        if (!request) return std::nullopt;
        if (request->kind == Message::Kind::signal_all) {
            custody.signal_all(request->number);
        } else {
            ::kill(-command, request->number);
        }
    }
}

Usage usage_of_reaped() {
    rusage reaped{};
    ::getrusage(RUSAGE_CHILDREN, &reaped);
    const auto duration = [](const timeval& time) {
        return std::chrono::seconds{time.tv_sec} + std::chrono::microseconds{time.tv_usec};
    };
    return {duration(reaped.ru_utime) + duration(reaped.ru_stime), static_cast<std::uint64_t>(reaped.ru_maxrss) * 1024};
}

/// Then waits for the caller to hang up: the teardown that follows this process's exit would take its processor.
void report_end(int status, const Channel& channel) {
    channel.send({Message::Kind::ended, status, to_bytes(usage_of_reaped())});
    while (channel.receive()) {
    }
}

}  // namespace

base::Fd watch_children() {
    sigset_t child;
    ::sigemptyset(&child);
    ::sigaddset(&child, SIGCHLD);
    return base::Fd{base::checked(::signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK), "watch", "child processes")};
}

void execute(const Plan& plan) {
    std::vector<char*> environment = pointers_to(plan.environment);
    environ = environment.data();
    become_command(pointers_to(plan.argv).data(), plan, base::printable(plan.argv.front()).c_str());
}

void Custody::signal_all(int signal) const {
    ::kill(-1, signal);
}

/// PID 1's exit would do this too, but only after the slow teardown of its namespaces.
void Custody::kill_the_rest() const {
    ::kill(-1, SIGKILL);
    while (::waitpid(-1, nullptr, __WALL) > 0 || errno == EINTR) {
    }
}

void confine_and_run(const Plan& plan, base::Fd path_rules, const Channel& channel, Custody& custody) {
    if (::getpid() != 1) throw base::Error{"its first process is not PID 1"};  // Or kill(-1) would reach outsiders.
    take_own_terminal(plan.terminal);
    base::Fd link = proxy::hand_out_listeners(plan.ports, channel.fd());
    drop_capabilities();
    base::checked(::chdir(plan.cwd.c_str()), "start in", plan.cwd);
    restrict_paths(plan.landlock_abi, std::move(path_rules), inherited_descriptors(plan));
    proxy::supply_sockets(std::move(link));
    run_as_reaper(plan, channel, custody);
}

void run_as_reaper(const Plan& plan, const Channel& channel, Custody& custody) {
    base::checked(::fcntl(channel.fd(), F_SETFD, FD_CLOEXEC), "seal", "the sandbox's channel");
    if (plan.is_live) run_as_live_reaper(plan, channel, custody);
    const base::Fd children = watch_children();
    Leash leash{plan, channel};
    const pid_t command = start_command(plan, leash, custody);
    try {
        const int attended = custody.start_attending();
        // So that the command alone decides when its pipes close.
        close_all_but({channel.fd(), children.get(), leash.fd(), attended});
        const std::optional<int> status = serve(command, children, channel, leash, custody, attended);
        if (status) leash.await_last_look();
        custody.kill_the_rest();
        leash.release();
        if (status) report_end(*status, channel);
    } catch (const std::exception&) {
        custody.kill_the_rest();
        ::_exit(EXIT_FAILURE);  // Not a failure to start: the caller sees a command that was killed.
    }
    ::_exit(EXIT_SUCCESS);
}

}  // namespace stockade::executor
