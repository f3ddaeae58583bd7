#include "executor/seccomp/filter.hpp"

#include <linux/audit.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cstring>
#include <set>

#include "base/text.hpp"
#include "executor/seccomp/allowlist.hpp"
#include "support/catch.hpp"

namespace stockade::executor {
namespace {

constexpr std::uint32_t no_such_call = SECCOMP_RET_ERRNO | ENOSYS;

/// Interprets the filter, since most of the calls that it refuses are not safe to try.
std::uint32_t answer(int call, std::uint64_t first = 0, std::uint64_t second = 0,
                     std::uint32_t architecture = seccomp_arch_native()) {
    const seccomp_data data{call, architecture, 0, {first, second}};
    std::uint32_t value = 0;
    for (std::size_t at = 0;; ++at) {
        const auto [code, if_true, if_false, operand] = seccomp_filter()[at];
        switch (code) {
            case BPF_LD | BPF_ABS:
                std::memcpy(&value, reinterpret_cast<const char*>(&data) + operand, sizeof value);
                break;
            case BPF_ALU | BPF_AND: value &= operand; break;
            case BPF_JMP | BPF_JA: at += operand; break;
            case BPF_JMP | BPF_JEQ: at += value == operand ? if_true : if_false; break;
            case BPF_JMP | BPF_JGE: at += value >= operand ? if_true : if_false; break;
            case BPF_JMP | BPF_JGT: at += value > operand ? if_true : if_false; break;
            case BPF_RET: return operand;
            default: FAIL("unknown instruction " << code);
        }
    }
}

TEST_CASE("the filter allows exactly the listed calls") {
    std::set<int> listed{allowed_numbers.begin(), allowed_numbers.end()};
    for (const std::string_view name : base::split(allowed_calls, " ")) {
        listed.insert(seccomp_syscall_resolve_name(std::string{name}.c_str()));
    }
    listed.insert(SCMP_SYS(clone));
    for (int call = 0; call < 1024; ++call) {
        CAPTURE(call);
        CHECK(answer(call) == (listed.contains(call) ? SECCOMP_RET_ALLOW : no_such_call));
    }
}

TEST_CASE("the filter looks at arguments and the architecture") {
    CHECK(answer(SCMP_SYS(clone), CLONE_VM | CLONE_THREAD) == SECCOMP_RET_ALLOW);
    CHECK(answer(SCMP_SYS(clone), CLONE_NEWUSER) == no_such_call);
    CHECK(answer(SCMP_SYS(socket), AF_INET6) == SECCOMP_RET_ALLOW);
    CHECK(answer(SCMP_SYS(socket), AF_VSOCK) == no_such_call);
    CHECK(answer(SCMP_SYS(ioctl), 0, TIOCLINUX) == (SECCOMP_RET_ERRNO | EPERM));
    CHECK(answer(SCMP_SYS(read), 0, 0, AUDIT_ARCH_I386) == SECCOMP_RET_KILL_PROCESS);
    CHECK(answer(SCMP_SYS(read) | 1 << 30) != SECCOMP_RET_ALLOW);  // x32
}

}  // namespace
}  // namespace stockade::executor
