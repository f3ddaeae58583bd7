#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>

#include <array>
#include <cerrno>
#include <csignal>

#include <fmt/core.h>

#include "base/error.hpp"
#include "executor/descriptors.hpp"
#include "executor/launcher/init.hpp"
#include "executor/launcher/namespaces.hpp"
#include "executor/launcher/overlays.hpp"
#include "executor/launcher/root.hpp"
#include "executor/limits/leash.hpp"
#include "executor/oci/bundle.hpp"
#include "executor/oci/handover.hpp"
#include "executor/oci/launchers.hpp"
#include "executor/oci/runtime_process.hpp"
#include "executor/parcel.hpp"

namespace stockade::executor::oci {
namespace {

/// gVisor makes the pipes and terminals that it gets non-blocking, which the caller's shell would be left with. So it
/// gets each opened anew, where that can be done. A directory would lead out of the sandbox.
base::Fd copy_for_gvisor(int fd) {
    struct stat status {};
    base::checked(::fstat(fd, &status), "pass on", "a descriptor");
    if (S_ISDIR(status.st_mode)) {
        throw base::Error{fmt::format("descriptor {} is a directory, which would lead out of the sandbox", fd)};
    }
    let_gvisor_reopen(fd);
    base::Fd copy;
    if (S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode)) {
        const int flags = (::fcntl(fd, F_GETFL) & O_ACCMODE) | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
        copy.reset(::open(fmt::format("/proc/self/fd/{}", fd).c_str(), flags));
    }
    if (!copy) copy.reset(base::checked(::fcntl(fd, F_DUPFD_CLOEXEC, 0), "pass on", "a descriptor"));
    return copy;
}

/// False if the caller has hung up.
bool start_guest(const RuntimeProcess& runsc, const Channel& door, const Plan& plan, const Channel& caller) {
    if (!runsc.await_guest(door.fd(), caller)) return false;
    if (!receive_parcel(door.fd()).arrived) runsc.fail();
    std::vector<base::Fd> copies;
    std::vector<int> numbers;
    for (const int fd : inherited_descriptors(plan)) numbers.push_back(copies.emplace_back(copy_for_gvisor(fd)).get());
    hand_over(door, plan, caller, numbers);
    return true;
}

/// Trusts nothing inside: whichever of these comes first, the host's kernel kills the rest.
void await_end(const RuntimeProcess& runsc, const Channel& caller, const Leash& leash) {
    std::array<pollfd, 3> awaited{{{caller.fd(), POLLRDHUP}, {runsc.fd(), POLLIN}, {leash.fd(), POLLIN}}};
    while (::poll(awaited.data(), awaited.size(), -1) < 0 && errno == EINTR) {
    }
}

}  // namespace

void launch_gvisor(const Plan& plan, const Channel& caller) {
    if (::getpid() != 1) throw base::Error{"its first process is not PID 1"};
    const std::vector<Step> steps = steps_for_bundle(plan, own_program());
    enter_mount_namespace();
    enter_network_namespace();
    mount_overlays(plan.overlays);
    enter_root(steps);

    Leash leash{{.limits = limits_on_the_host(plan.limits, Isolation::gvisor)}, caller};
    FdPair door = make_socket_pair();
    // "shared" has it look again at files that it has seen, which the user may be editing.
    const std::vector<std::string> argv{
        staged_runsc, "--root=/tmp/state", "--rootless",  "--ignore-cgroups", "--network=none", "--file-access=shared",
        "run",        "--bundle",          bundle_folder, "stockade"};
    const RuntimeProcess runsc{argv, {}, door.theirs.get(), [&] {
                                   if (!leash.restrain()) base::throw_errno("apply", "the limits");
                               }};
    door.theirs.reset();
    const Custody custody;
    try {
        if (start_guest(runsc, Channel{std::move(door.ours)}, plan, caller)) {
            for (const int fd : inherited_descriptors(plan)) ::close(fd);
            await_end(runsc, caller, leash);
            leash.await_last_look();
        }
    } catch (const std::exception&) {
        custody.kill_the_rest();
        throw;
    }
    custody.kill_the_rest();
}

}  // namespace stockade::executor::oci
