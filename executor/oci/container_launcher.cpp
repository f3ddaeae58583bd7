#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <cerrno>
#include <csignal>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/locked_folder.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "executor/launcher/root.hpp"
#include "executor/oci/container_mounts.hpp"
#include "executor/oci/handover.hpp"
#include "executor/oci/launchers.hpp"
#include "executor/oci/runtime_process.hpp"
#include "executor/parcel.hpp"

namespace stockade::executor::oci {
namespace {

void make_entries(const ContainerMounts& mounts) {
    const mode_t callers_umask = ::umask(0);
    for (const Step& entry : mounts.entries) {
        make_entry(entry, locate(AT_FDCWD, std::string{base::parent_path(entry.path)}),
                   std::string{base::file_name(entry.path)});
    }
    ::umask(callers_umask);
    for (const std::string& cover : mounts.covers) {
        // A folder stays searchable, for what a longer rule shows below it.
        const mode_t mode = base::file_type(cover) == base::FileType::directory ? 0111 : 0;
        base::checked(::chmod(cover.c_str(), mode), "close", cover);
    }
}

base::Fd listen_at_door(const std::string& folder) {
    // The folder's own path may be too long for a socket's address.
    const base::Fd handle = base::open_file(folder, O_PATH | O_DIRECTORY);
    const std::string path = fmt::format("/proc/self/fd/{}/{}", handle.get(), door_name);
    base::Fd listener{base::checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "listen in", folder)};
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    base::checked(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "listen in", folder);
    base::checked(::listen(listener.get(), 1), "listen in", folder);
    return listener;
}

/// /dev/fd leads to the host's mounts, where Landlock gives a file the rights of the writable tree around it.
void refuse_carved_out_descriptors(const Plan& plan) {
    for (const int fd : inherited_descriptors(plan)) {
        if (const std::optional<std::string> path = carved_out_file(fd, plan.layout)) {
            throw base::Error{fmt::format("a container cannot keep {} protected while it is descriptor {}; use a pipe",
                                          base::printable(*path), fd)};
        }
    }
}

/// The runtime found each path anew, following symlinks, while other commands may have been changing them.
void require_planned_mounts(const std::vector<Bind>& binds, const base::Fd& root) {
    for (const Bind& bind : binds) {
        open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
        const base::Fd inside{
            static_cast<int>(::syscall(SYS_openat2, root.get(), bind.target.c_str(), &how, sizeof how))};
        struct stat found {};
        struct stat planned {};
        base::checked(::fstat(locate(AT_FDCWD, bind.source).get(), &planned), "examine", bind.source);
        if (::fstat(inside.get(), &found) == 0 && found.st_dev == planned.st_dev && found.st_ino == planned.st_ino)
            continue;
        throw base::Error{
            fmt::format("the container does not show the right file at {}", base::printable(bind.target))};
    }
}

pid_t process_at(const Channel& door) {
    ucred peer{};
    socklen_t size = sizeof peer;
    return ::getsockopt(door.fd(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 ? peer.pid : 0;
}

/// Returns a descriptor that is readable once the container is empty, or none if the caller has hung up.
base::Fd admit_guest(const RuntimeProcess& runtime, base::Fd listener, const std::vector<Bind>& binds, const Plan& plan,
                     const Channel& caller) {
    if (!runtime.await_guest(listener.get(), caller)) return {};
    const Channel door{
        base::Fd{base::checked(::accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC), "hear", "the guest")}};
    if (!runtime.await_guest(door.fd(), caller)) return {};
    Parcel evidence = receive_parcel(door.fd());
    if (evidence.descriptors.size() != 2) runtime.fail();
    require_planned_mounts(binds, evidence.descriptors[0]);
    caller.send({Message::Kind::arrived, process_at(door)});
    hand_over(door, plan, caller, inherited_descriptors(plan));
    return std::move(evidence.descriptors[1]);
}

}  // namespace

void launch_container(const Plan& plan, const Channel& caller) {
    refuse_carved_out_descriptors(plan);
    const base::LockedFolder staging{plan.runtime_folder};
    const ContainerMounts mounts = plan_container_mounts(plan.layout, staging.path(), own_program());
    make_entries(mounts);
    base::Fd listener = listen_at_door(staged_guest_folder(staging.path()));

    std::vector<std::string> argv = plan.runtime;
    argv.insert(argv.end(), mounts.options.begin(), mounts.options.end());
    argv.insert(argv.end(), {"--entrypoint", guest_program, plan.image, container_guest_flag});
    const RuntimeProcess runtime{argv, plan.runtime_environment, base::open_file("/dev/null", O_RDONLY).get(), [] {}};
    const base::Fd guest = admit_guest(runtime, std::move(listener), mounts.binds, plan, caller);
    for (const int fd : inherited_descriptors(plan)) ::close(fd);
    if (!guest) caller.send({Message::Kind::ended, W_EXITCODE(0, SIGKILL)});

    // The guest, and not the runtime: a container outlives a client that is killed.
    pollfd ending{guest.get(), POLLIN};
    while (guest && ::poll(&ending, 1, -1) < 0 && errno == EINTR) {
    }
    ::shutdown(caller.fd(), SHUT_RDWR);  // The caller need not wait while the runtime clears up.
}

}  // namespace stockade::executor::oci
