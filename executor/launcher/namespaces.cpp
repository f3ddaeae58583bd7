#include "executor/launcher/namespaces.hpp"

#include <fcntl.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"

namespace stockade::executor {
namespace {

constexpr std::string_view how_to_get_namespaces =
    "The sandbox needs unprivileged user namespaces. On Ubuntu 24.04 or later, install stockade's AppArmor profile "
    "(see docs/backends.md). Elsewhere, check that the sysctls user.max_user_namespaces and "
    "kernel.unprivileged_userns_clone are "
    "not 0. In a container, use seccomp and AppArmor profiles that allow unshare and mount.";

void write_setting(const std::string& path, std::string_view value) {
    base::write_all(base::open_file(path, O_WRONLY).get(), value, path);
}

/// AppArmor lets the namespaces be created and refuses a later step, so the failure of any of them can mean this.
void with_advice(const auto& steps) {
    try {
        steps();
    } catch (const base::Error& error) {
        throw base::Error{fmt::format("{}. {}", error.what(), how_to_get_namespaces)};
    }
}

}  // namespace

void enter_user_namespace() {
    enter_user_namespace_as(::geteuid(), ::getegid());
}

void enter_user_namespace_as(uid_t inner_user, gid_t inner_group) {
    // Until they are mapped, both read as 65534.
    const uid_t user = ::geteuid();
    const gid_t group = ::getegid();
    with_advice([&] {
        base::checked(::unshare(CLONE_NEWUSER), "create", "namespaces");
        write_setting("/proc/self/uid_map", fmt::format("{} {} 1", inner_user, user));
        // gVisor lacks the file. Where this is needed, the next step fails without it.
        if (const base::Fd file{::open("/proc/self/setgroups", O_WRONLY | O_CLOEXEC)}) {
            base::write_all(file.get(), "deny", "/proc/self/setgroups");
        }
        write_setting("/proc/self/gid_map", fmt::format("{} {} 1", inner_group, group));
    });
}

void enter_mount_namespace() {
    with_advice([] {
        base::checked(::unshare(CLONE_NEWNS | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP), "create", "namespaces");
        base::checked(::mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), "make private", "the mounts");
    });
}

void enter_network_namespace() {
    with_advice([] {
        base::checked(::unshare(CLONE_NEWNET), "create", "namespaces");
        const base::Fd socket{base::checked(::socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0), "open", "a socket")};
        ifreq request{};
        std::string_view{"lo"}.copy(request.ifr_name, IFNAMSIZ - 1);
        request.ifr_flags = IFF_UP | IFF_LOOPBACK | IFF_RUNNING;
        base::checked(::ioctl(socket.get(), SIOCSIFFLAGS, &request), "bring up", "the loopback interface");
    });
}

MountWatch::MountWatch() : table_{base::open_file("/proc/self/mountinfo", O_RDONLY)} {}

bool MountWatch::saw_change() const {
    pollfd change{table_.get(), POLLPRI};
    return ::poll(&change, 1, 0) != 0;
}

}  // namespace stockade::executor
