#pragma once

#include <sys/types.h>

#include "base/fd.hpp"

// An error from any of these says how to get user namespaces.
namespace stockade::executor {

/// Moves this single-threaded process into a new user namespace, with the ids that it had.
void enter_user_namespace();
/// The same, where those ids go by other numbers.
void enter_user_namespace_as(uid_t inner_user, gid_t inner_group);

/// Moves this process into new mount, IPC, UTS and cgroup namespaces. Its mounts are a private copy of the host's.
void enter_mount_namespace();

/// Moves this thread into a new network namespace, with a working loopback.
void enter_network_namespace();

/// Watches the mounts of the namespace that this process is in now, even after it has left.
class MountWatch {
public:
    MountWatch();

    [[nodiscard]] bool saw_change() const;

private:
    base::Fd table_;
};

}  // namespace stockade::executor
