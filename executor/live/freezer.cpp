#include "executor/live/freezer.hpp"

#include <poll.h>
#include <sys/ptrace.h>

#include <chrono>
#include <csignal>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"

namespace stockade::executor {
namespace {

/// A parent in vfork waits uninterruptibly for a child that is held. It runs no code of its own before it stops.
constexpr std::chrono::milliseconds time_for_disk_waits{200};
/// Processes that fork and exit can outrun a walk through /proc, but not a signal to all.
constexpr std::chrono::milliseconds time_for_tracing{500};
constexpr std::chrono::seconds time_to_freeze{10};

/// Fails for a thread that has not stopped yet. One that has stopped on its way to a signal still gets that.
void let_go(pid_t thread) {
    siginfo_t info{};
    if (::ptrace(PTRACE_GETSIGINFO, thread, nullptr, &info) < 0) return;
    const long pending = info.si_code >> 8 == PTRACE_EVENT_STOP ? 0 : info.si_signo;
    ::ptrace(PTRACE_DETACH, thread, nullptr, pending);
}

std::vector<Process> threads_of(const Process& process) {
    if (process.state == 'Z' && process.threads == 1) return {process};  // gVisor lists none for it.
    std::vector<Process> threads;
    const std::string folder = fmt::format("/proc/{}/task", process.pid);
    for (const std::string& name : base::list_directory(folder)) {
        const auto thread = parse_stat(read_kernel_file(fmt::format("{}/{}/stat", folder, name)).value_or(""));
        if (thread) threads.push_back(*thread);
    }
    return threads;
}

}  // namespace

void Freezer::freeze(const Custody& custody) {
    if (std::exchange(is_frozen_, true)) return;
    const auto start = std::chrono::steady_clock::now();
    try {
        // A sweep is no snapshot, so one that finds nothing has to be confirmed.
        for (int quiet_sweeps = 0; quiet_sweeps < 2;) {
            const auto elapsed = std::chrono::steady_clock::now() - start;
            if (elapsed > time_to_freeze) throw base::Error{"cannot pause the sandbox: its processes do not stop"};
            if (sweep(elapsed > time_for_disk_waits)) {
                ++quiet_sweeps;
                continue;
            }
            quiet_sweeps = 0;
            if (elapsed > time_for_tracing) {
                has_signalled_all_ = true;
                custody.signal_all(SIGSTOP);
            }
            ::poll(nullptr, 0, 1);
        }
    } catch (const base::Error&) {
        thaw();
        throw;
    }
}

bool Freezer::sweep(bool excuses_disk_waits) {
    const pid_t self = ::getpid();
    const std::vector<Process> tree = process_tree("/proc", self);
    if (tree.empty()) throw base::Error{"cannot find the sandbox's processes in /proc"};
    bool is_quiet = true;
    for (const Process& process : std::span{tree}.subspan(1)) {
        if (process.state == 'T' && !has_signalled_all_ && !signalled_.contains(process.pid)) {
            stopped_before_.insert(process.pid);
        }
        const std::vector<Process> threads = threads_of(process);
        if (threads.empty()) is_quiet = false;
        for (const Process& thread : threads) is_quiet = hold(process.pid, thread, excuses_disk_waits) && is_quiet;
    }
    return is_quiet;
}

bool Freezer::hold(pid_t process, const Process& thread, bool excuses_disk_waits) {
    const bool is_new = seen_.insert(thread.pid).second;
    if (thread.state == 'Z' || thread.state == 'X') return !is_new;
    if (is_new && ::ptrace(PTRACE_SEIZE, thread.pid, nullptr, nullptr) == 0) {
        ::ptrace(PTRACE_INTERRUPT, thread.pid, nullptr, nullptr);
        traced_.insert(thread.pid);
    }
    if (thread.state == 't' || thread.state == 'T') return !is_new;
    if (!traced_.contains(thread.pid)) {
        signalled_.insert(process);
        ::kill(process, SIGSTOP);
    }
    return !is_new && thread.state == 'D' && excuses_disk_waits;
}

void Freezer::thaw() {
    const Freezer was = std::exchange(*this, {});
    if (was.has_signalled_all_ || !was.signalled_.empty()) {
        for (const Process& process : process_tree("/proc", ::getpid())) {
            const bool is_ours = was.has_signalled_all_ || was.signalled_.contains(process.pid);
            if (is_ours && !was.stopped_before_.contains(process.pid)) ::kill(process.pid, SIGCONT);
        }
    }
    for (const pid_t thread : was.traced_) let_go(thread);
}

void Freezer::notice_stop(pid_t thread) {
    if (is_frozen_) {
        traced_.insert(thread);
    } else {
        let_go(thread);
    }
}

}  // namespace stockade::executor
