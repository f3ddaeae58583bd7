#include "executor/launcher/privileges.hpp"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "executor/seccomp/filter.hpp"

namespace stockade::executor {

void drop_privileges() {
    // The kernel may know more capabilities than our headers do; EINVAL marks the end.
    for (unsigned long capability = 0; ::prctl(PR_CAPBSET_DROP, capability, 0UL, 0UL, 0UL) == 0;) ++capability;
    if (errno != EINVAL) base::throw_errno("empty", "the capability bounding set");

    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    base::checked(::syscall(SYS_capset, &header, none.data()), "drop", "capabilities");
    base::checked(::prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL), "forbid", "new privileges");
}

void filter_system_calls() {
    const std::span<const sock_filter> filter = seccomp_filter();
    const sock_fprog program{static_cast<unsigned short>(filter.size()), const_cast<sock_filter*>(filter.data())};
    base::checked(::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program), "install", "the seccomp filter");
}

}  // namespace stockade::executor
