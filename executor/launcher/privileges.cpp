#include "executor/launcher/privileges.hpp"

#include <linux/capability.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "executor/landlock_abi.hpp"
#include "executor/seccomp/filter.hpp"

namespace stockade::executor {
namespace {

long install(std::span<const sock_filter> filter, unsigned flags) {
    const sock_fprog program{static_cast<unsigned short>(filter.size()), const_cast<sock_filter*>(filter.data())};
    return ::syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program);
}

std::uint32_t answer_for(Blank blank, int abi, bool has_broker) {
    const std::uint32_t ask = has_broker ? SECCOMP_RET_USER_NOTIF : SECCOMP_RET_ERRNO | EPERM;
    switch (blank) {
        case Blank::brokered: return ask;
        case Blank::signal: return abi >= abi_with_scopes ? SECCOMP_RET_ALLOW : ask;
        case Blank::unix_socket: return abi >= abi_with_unix_sockets ? SECCOMP_RET_ALLOW : SECCOMP_RET_ERRNO | EACCES;
        case Blank::truncation: return abi >= abi_with_truncation ? SECCOMP_RET_ALLOW : SECCOMP_RET_ERRNO | ENOSYS;
    }
    return SECCOMP_RET_KILL_PROCESS;
}

}  // namespace

void drop_privileges() {
    forbid_new_privileges();
    drop_capabilities();
}

void forbid_new_privileges() {
    // The kernel may know more capabilities than our headers do; EINVAL marks the end.
    for (unsigned long capability = 0; ::prctl(PR_CAPBSET_DROP, capability, 0UL, 0UL, 0UL) == 0;) ++capability;
    // A user without capabilities may not shrink the set, and with no new privileges gains nothing from it.
    if (errno != EINVAL && errno != EPERM) base::throw_errno("empty", "the capability bounding set");
    base::checked(::prctl(PR_SET_NO_NEW_PRIVS, 1UL, 0UL, 0UL, 0UL), "forbid", "new privileges");
}

void drop_capabilities() {
    __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
    std::array<__user_cap_data_struct, _LINUX_CAPABILITY_U32S_3> none{};
    base::checked(::syscall(SYS_capset, &header, none.data()), "drop", "capabilities");
}

void filter_system_calls() {
    base::checked(install(seccomp_filter(Profile::in_namespaces), 0), "install", "the seccomp filter");
}

std::vector<sock_filter> fill_blanks(std::span<const sock_filter> form, int landlock_abi, bool has_broker) {
    std::vector<sock_filter> filter{form.begin(), form.end()};
    for (sock_filter& step : filter) {
        if (step.code != (BPF_RET | BPF_K) || (step.k & SECCOMP_RET_ACTION_FULL) != SECCOMP_RET_TRACE) continue;
        step.k = answer_for(static_cast<Blank>(step.k & SECCOMP_RET_DATA), landlock_abi, has_broker);
    }
    return filter;
}

base::Fd filter_system_calls_on_host(int landlock_abi) {
    // Keeps a signal from interrupting a call that the broker has begun. It came with Linux 5.19.
    constexpr unsigned wait_killably = 1 << 5;
    const std::span<const sock_filter> form = seccomp_filter(Profile::on_host);
    const std::vector<sock_filter> filter = fill_blanks(form, landlock_abi, true);
    long listener = install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER | wait_killably);
    if (listener < 0 && errno == EINVAL) listener = install(filter, SECCOMP_FILTER_FLAG_NEW_LISTENER);
    if (listener < 0 && errno == EBUSY) {
        base::checked(install(fill_blanks(form, landlock_abi, false), 0), "install", "the seccomp filter");
        return {};
    }
    return base::Fd{static_cast<int>(base::checked(listener, "install", "the seccomp filter"))};
}

}  // namespace stockade::executor
