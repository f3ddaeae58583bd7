// The warden starts with every signal blocked, and leaves it so: only SIGKILL keeps it from removing its cgroups.

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

#include "base/error.hpp"
#include "executor/limits/leash.hpp"
#include "executor/limits/warden.hpp"
#include "executor/limits/watchdog.hpp"
#include "executor/parcel.hpp"

namespace stockade::executor {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// Returns once the sandbox has to end. A large tree is inspected less often, so that watching it stays cheap.
void keep_watch(Watchdog& watchdog, int leash, const Channel& caller) {
    for (auto pause = 20ms; watchdog.usage().exceeded == Limit::none;) {
        std::array<pollfd, 2> awaited{{{leash, POLLIN}, {caller.fd(), POLLIN}}};
        if (::poll(awaited.data(), awaited.size(), static_cast<int>(pause.count())) < 0 && errno != EINTR) {
            base::throw_errno("wait for", "the sandbox");
        }
        if (awaited[0].revents != 0) {
            if (receive_parcel(leash).arrived) watchdog.inspect(1);
            return;
        }
        if (awaited[1].revents != 0) return;
        const Clock::time_point start = Clock::now();
        watchdog.inspect();
        pause = std::clamp(std::chrono::ceil<std::chrono::milliseconds>(10 * (Clock::now() - start)), 20ms, 200ms);
    }
}

Usage guard(const Limits& limits, const Channel& caller) {
    const Cgroup cgroup{limits};
    const base::Fd leash{STDIN_FILENO};  // Closes first, which ends the sandbox, so that the cgroups can go.
    const Holds holds{cgroup.cpu_time().has_value(), cgroup.holds_memory(), cgroup.holds_processes()};
    caller.send({.kind = Message::Kind::plan, .text = to_bytes(holds)});

    std::optional<Lookout> lookout = receive_lookout(leash.get());
    if (!lookout) return {};
    Watchdog watchdog{limits, cgroup, std::move(*lookout)};
    watchdog.inspect();  // If it cannot see, nothing runs.
    send_parcel(leash.get(), cgroup.entrances());
    keep_watch(watchdog, leash.get(), caller);

    ::shutdown(leash.get(), SHUT_WR);
    while (receive_parcel(leash.get()).arrived) {
    }
    return watchdog.usage();
}

}  // namespace

void serve_as_warden(const Channel& caller) {
    try {
        base::checked(::setsid(), "start", "a session");  // Before there is anything to leave behind.
        ::prctl(PR_SET_NAME, "limits-warden");
        close_all_but({STDIN_FILENO, caller.fd()});
        if (const std::optional<Message> request = caller.receive()) {
            const Usage usage = guard(from_bytes<Limits>(request->text), caller);
            caller.send({.kind = Message::Kind::ended, .text = to_bytes(usage)});
        }
    } catch (const std::exception& error) {
        caller.send({.kind = Message::Kind::failed, .text = error.what()});
    }
    ::_exit(EXIT_SUCCESS);
}

}  // namespace stockade::executor
