#include "executor/seccomp/filter.hpp"

#include <fcntl.h>
#include <linux/audit.h>
#include <linux/fs.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <cstring>
#include <set>

#include "base/text.hpp"
#include "executor/launcher/privileges.hpp"
#include "executor/seccomp/allowlist.hpp"
#include "support/catch.hpp"

namespace stockade::executor {
namespace {

constexpr std::uint32_t no_such_call = SECCOMP_RET_ERRNO | ENOSYS;

constexpr std::uint32_t allowed = SECCOMP_RET_ALLOW;
constexpr std::uint32_t brokered = SECCOMP_RET_USER_NOTIF;

constexpr std::uint32_t error(int cause) {
    return SECCOMP_RET_ERRNO | cause;
}

/// Interprets a filter, since most of the calls that it refuses are not safe to try.
std::uint32_t interpret(std::span<const sock_filter> filter, const seccomp_data& data) {
    std::uint32_t value = 0;
    for (std::size_t at = 0;; ++at) {
        const auto [code, if_true, if_false, operand] = filter[at];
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

struct Judge {
    std::vector<sock_filter> filter;
    std::uint32_t architecture;

    [[nodiscard]] int number_of(std::string_view call) const {
        return seccomp_syscall_resolve_name_arch(architecture, std::string{call}.c_str());
    }
    std::uint32_t operator()(int call, std::uint64_t first = 0, std::uint64_t second = 0,
                             std::uint64_t third = 0) const {
        return interpret(filter, {call, architecture, 0, {first, second, third}});
    }
    std::uint32_t operator()(std::string_view call, auto... arguments) const {
        return (*this)(number_of(call), arguments...);
    }
};

Judge judge_for(Profile profile, std::uint32_t architecture, int abi = 99, bool has_broker = true) {
    return {fill_blanks(seccomp_filter(profile, architecture), abi, has_broker), architecture};
}

#define EACH_ARCHITECTURE GENERATE(as<std::uint32_t>{}, AUDIT_ARCH_X86_64, AUDIT_ARCH_AARCH64)

TEST_CASE("the filters allow exactly the listed calls") {
    const std::uint32_t architecture = EACH_ARCHITECTURE;
    const Judge inside = judge_for(Profile::in_namespaces, architecture);
    const Judge on_host = judge_for(Profile::on_host, architecture);
    std::set<int> listed{allowed_numbers.begin(), allowed_numbers.end()};
    for (const std::string_view name : base::split(allowed_calls, " ")) listed.insert(inside.number_of(name));
    listed.insert(inside.number_of("clone"));
    for (int call = 0; call < 1024; ++call) {
        CAPTURE(architecture, call);
        CHECK(inside(call) == (listed.contains(call) ? allowed : no_such_call));
        if (!listed.contains(call)) CHECK(on_host(call) == no_such_call);
    }
    for (const std::string_view name : base::split(withheld_on_host, " ")) {
        if (on_host.number_of(name) >= 0) CHECK(on_host(name) == no_such_call);
    }
    CHECK(on_host(fchmodat2_number) == no_such_call);
}

TEST_CASE("the filters look at arguments and the architecture") {
    const Profile profile = GENERATE(Profile::in_namespaces, Profile::on_host);
    const Judge answer = judge_for(profile, EACH_ARCHITECTURE);
    CHECK(answer("clone", CLONE_VM | CLONE_THREAD) == allowed);
    CHECK(answer("clone", CLONE_NEWUSER) == no_such_call);
    CHECK(answer("socket", AF_UNIX) == allowed);
    CHECK(answer("socket", AF_VSOCK) == no_such_call);
    CHECK(answer("ioctl", 0, TIOCLINUX) == error(EPERM));
    CHECK(answer("ioctl", 0, TIOCSTI | 1ULL << 32) == error(EPERM));
    CHECK(answer(answer.number_of("read") | 1 << 30) != allowed);  // x32
    for (const std::uint32_t other : {AUDIT_ARCH_I386, AUDIT_ARCH_ARM}) {
        CHECK(interpret(answer.filter, {0, other}) == SECCOMP_RET_KILL_PROCESS);
    }
}

TEST_CASE("on the host, the filter makes up for what each Landlock ABI lacks") {
    const std::uint32_t architecture = EACH_ARCHITECTURE;
    const int abi = GENERATE(range(1, 11));
    CAPTURE(architecture, abi);
    const Judge answer = judge_for(Profile::on_host, architecture, abi);
    const auto from_abi = [abi](int first, std::uint32_t before) { return abi >= first ? allowed : before; };
    CHECK(answer("socket", AF_INET6) == error(EACCES));
    CHECK(answer("socket", AF_INET | 1ULL << 32) == error(EACCES));
    CHECK(answer("socket", AF_UNIX) == from_abi(9, error(EACCES)));
    CHECK(answer("socketpair", AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC) == from_abi(9, error(EACCES)));
    CHECK(answer("socketpair", AF_UNIX, SOCK_STREAM) == allowed);
    CHECK(answer("openat", 0, 0, O_RDONLY | O_TRUNC) == from_abi(3, no_such_call));
    CHECK(answer("openat", 0, 0, O_ACCMODE | O_TRUNC) == from_abi(3, no_such_call));
    CHECK(answer("openat", 0, 0, O_WRONLY | O_TRUNC) == allowed);
    CHECK(answer("kill", 1) == from_abi(6, brokered));
    CHECK(answer("fcntl", 0, F_SETOWN) == from_abi(6, brokered));
    CHECK(answer("ioctl", 0, FS_IOC_SETFLAGS) == error(EPERM));
    CHECK(answer("fsetxattr") == error(EOPNOTSUPP));
    CHECK(answer("fchmodat") == brokered);
    CHECK(answer("prlimit64", 0) == allowed);
    CHECK(answer("prlimit64", 1) == brokered);
    CHECK(answer("setpriority", PRIO_PROCESS, 0) == allowed);
    CHECK(answer("setpriority", PRIO_PROCESS, 1) == brokered);
    CHECK(answer("setpriority", PRIO_USER, 0) == brokered);
    CHECK(answer("ioprio_set", 1, 0) == allowed);
    CHECK(answer("ioprio_set", 1, 1) == brokered);
    CHECK(answer("ioprio_set", 3, 0) == brokered);
    CHECK(judge_for(Profile::on_host, architecture, abi, false)("fchmodat") == error(EPERM));
}

}  // namespace
}  // namespace stockade::executor
