// Runs during the build: writes the definition of seccomp_filter() to the file named by its argument.

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/fsverity.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "allowlist.hpp"
#include "filter.hpp"

namespace {

using namespace stockade::executor;
using Program = std::vector<sock_filter>;

void check(long result, const std::string& what) {
    if (result < 0) throw std::runtime_error{"cannot " + what};
}

/// The kernel cuts these arguments to 32 bits after the filter has seen all 64.
scmp_arg_cmp argument_is(unsigned index, scmp_datum_t value) {
    return {index, SCMP_CMP_MASKED_EQ, 0xffffffff, value};
}

scmp_arg_cmp argument_is_not(unsigned index, scmp_datum_t value) {
    return {index, SCMP_CMP_NE, value, 0};
}

std::vector<std::string> words_of(std::string_view text) {
    std::vector<std::string> words;
    while (!text.empty()) {
        words.emplace_back(text.substr(0, text.find(' ')));
        text.remove_prefix(std::min(text.size(), words.back().size() + 1));
    }
    return words;
}

/// Negative if the architecture lacks the call.
int number_of(const std::string& call, std::uint32_t architecture) {
    const int number = seccomp_syscall_resolve_name_arch(architecture, call.c_str());
    check(number == __NR_SCMP_ERROR ? -1 : 0, "find the system call " + call);
    return number;
}

class Filter {
public:
    Filter(std::uint32_t architecture, std::uint32_t default_action)
        : architecture_{architecture}, context_{seccomp_init(default_action), seccomp_release} {
        check(context_ ? 0 : -1, "start a filter");
        check(seccomp_arch_remove(context_.get(), SCMP_ARCH_NATIVE), "drop this machine's architecture");
        check(seccomp_arch_add(context_.get(), architecture), "choose the architecture");
        check(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "refuse other ABIs");
    }

    /// Adds the rule for each of `calls` that the architecture has.
    void add(std::uint32_t action, std::string_view calls, const std::vector<scmp_arg_cmp>& conditions = {}) {
        for (const std::string& call : words_of(calls)) {
            if (number_of(call, architecture_) < 0) continue;
            // libseccomp takes this machine's numbers, and translates them.
            const int number = number_of(call, SCMP_ARCH_NATIVE);
            check(seccomp_rule_add_array(context_.get(), action, number, conditions.size(), conditions.data()),
                  "add a rule for " + call);
        }
    }

    [[nodiscard]] Program compile() const {
        const int file = ::memfd_create("filter", 0);
        check(seccomp_export_bpf(context_.get(), file), "export the filter");
        Program program(BPF_MAXINSNS);
        const ssize_t size = ::pread(file, program.data(), program.size() * sizeof(sock_filter), 0);
        check(size - 1, "read the filter back");
        ::close(file);
        program.resize(size / sizeof(sock_filter));
        return program;
    }

private:
    std::uint32_t architecture_;
    std::unique_ptr<void, void (*)(void*)> context_;
};

std::set<int> allowed_with_any_arguments(Profile profile, std::uint32_t architecture) {
    std::set<int> calls{allowed_numbers.begin(), allowed_numbers.end()};
    for (const std::string& call : words_of(allowed_calls)) {
        if (const int number = number_of(call, architecture); number >= 0) calls.insert(number);
    }
    if (profile == Profile::on_host) {
        for (const std::string& call : words_of(withheld_on_host)) calls.erase(number_of(call, architecture));
        calls.erase(fchmodat2_number);
    }
    return calls;
}

/// Appends a binary search of `edges[first, last)`. A number that is past an odd count of all the edges jumps to
/// `allow`, and any other to the instruction after that.
void search(const std::vector<std::uint32_t>& edges, std::size_t first, std::size_t last, std::size_t allow,
            Program& program) {
    if (first == last) return;
    const std::size_t middle = (first + last) / 2;
    const std::size_t next = program.size() + 1;
    const auto to_answer = [&](std::size_t edges_passed) { return allow + (edges_passed % 2 == 0 ? 1 : 0) - next; };
    const std::size_t if_past = middle + 1 == last ? to_answer(last) : middle - first;
    const std::size_t if_before = middle == first ? to_answer(first) : 0;
    check(std::max(if_past, if_before) <= UINT8_MAX ? 0 : -1, "jump that far in a filter");
    program.push_back(
        {BPF_JMP | BPF_JGE, static_cast<std::uint8_t>(if_past), static_cast<std::uint8_t>(if_before), edges[middle]});
    search(edges, first, middle, allow, program);
    search(edges, middle + 1, last, allow, program);
}

/// Allows `calls` and leaves the rest to `otherwise`. The kernel compiles the filter at every launch, and libseccomp,
/// which knows no ranges, would make it three times as long.
Program allow_ranges(const std::set<int>& calls, const Program& otherwise) {
    std::vector<std::uint32_t> edges;
    for (const int call : calls) {
        if (!calls.contains(call - 1)) edges.push_back(call);
        if (!calls.contains(call + 1)) edges.push_back(call + 1);
    }
    Program program{{BPF_LD | BPF_ABS, 0, 0, offsetof(seccomp_data, nr)}};
    search(edges, 0, edges.size(), program.size() + edges.size(), program);
    program.push_back({BPF_RET | BPF_K, 0, 0, SCMP_ACT_ALLOW});
    program.insert(program.end(), otherwise.begin(), otherwise.end());
    return program;
}

Program allowlist(Profile profile, std::uint32_t architecture) {
    Filter filter{architecture, SCMP_ACT_ERRNO(ENOSYS)};  // So that libraries fall back, as they do on an old kernel.
    constexpr scmp_datum_t namespaces =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    filter.add(SCMP_ACT_ALLOW, "clone", {{0, SCMP_CMP_MASKED_EQ, namespaces, 0}});

    // A network namespace does not contain every family: AF_VSOCK reaches a virtual machine's host.
    for (const int family : {AF_UNIX, AF_INET, AF_INET6}) {
        filter.add(SCMP_ACT_ALLOW, "socket", {argument_is(0, family)});
    }
    filter.add(SCMP_ACT_ALLOW, "socket", {argument_is(0, AF_NETLINK), argument_is(2, NETLINK_ROUTE)});
    filter.add(SCMP_ACT_ALLOW, "socketpair", {argument_is(0, AF_UNIX)});
    return allow_ranges(allowed_with_any_arguments(profile, architecture), filter.compile());
}

std::uint32_t blank(Blank which) {
    return SCMP_ACT_TRACE(static_cast<std::uint32_t>(which));
}

/// Landlock judges no change of metadata, and before its third ABI no truncation.
void guard_host_files(Filter& filter) {
    filter.add(blank(Blank::brokered), "chmod fchmod fchmodat chown fchown lchown fchownat utimensat");
    // Programs take this answer for a filesystem without extended attributes, and go on.
    filter.add(SCMP_ACT_ERRNO(EOPNOTSUPP), "setxattr lsetxattr fsetxattr removexattr lremovexattr fremovexattr");
    // These change a file through a descriptor that only reads it. The last is ext4's own FS_IOC_SETVERSION.
    for (const scmp_datum_t request : {FS_IOC_SETFLAGS, FS_IOC_FSSETXATTR, FS_IOC_SETVERSION, FS_IOC_ENABLE_VERITY,
                                       FS_IOC_SET_ENCRYPTION_POLICY, _IOW('f', 4, long)}) {
        filter.add(SCMP_ACT_ERRNO(EPERM), "ioctl", {argument_is(1, request)});
    }
    filter.add(blank(Blank::truncation), "truncate openat2");
    for (const scmp_datum_t mode : {O_RDONLY, O_ACCMODE}) {
        filter.add(blank(Blank::truncation), "open", {{1, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_TRUNC, mode | O_TRUNC}});
        filter.add(blank(Blank::truncation), "openat", {{2, SCMP_CMP_MASKED_EQ, O_ACCMODE | O_TRUNC, mode | O_TRUNC}});
    }
}

void guard_host_sockets(Filter& filter) {
    for (const int family : {AF_INET, AF_INET6, AF_NETLINK}) {
        filter.add(SCMP_ACT_ERRNO(EACCES), "socket", {argument_is(0, family)});
    }
    filter.add(blank(Blank::unix_socket), "socket", {argument_is(0, AF_UNIX)});
    // One of a pair of datagram sockets can still send to any address.
    constexpr scmp_datum_t type_without_flags = 0xf;
    for (const scmp_datum_t type : {SOCK_DGRAM, SOCK_RAW}) {
        filter.add(blank(Blank::unix_socket), "socketpair", {{1, SCMP_CMP_MASKED_EQ, type_without_flags, type}});
    }
}

/// An id of 0 is the caller, or a group that holds only the sandbox's processes.
void guard_host_processes(Filter& filter) {
    filter.add(blank(Blank::brokered), "prlimit64 sched_setaffinity sched_setattr sched_setparam sched_setscheduler",
               {argument_is_not(0, 0)});
    filter.add(blank(Blank::brokered), "setpriority", {argument_is_not(0, PRIO_PROCESS)});
    filter.add(blank(Blank::brokered), "ioprio_set", {argument_is_not(0, ioprio_who_process)});
    filter.add(blank(Blank::brokered), "setpriority ioprio_set", {argument_is_not(1, 0)});

    filter.add(blank(Blank::signal), "kill tkill tgkill rt_sigqueueinfo rt_tgsigqueueinfo pidfd_send_signal");
    filter.add(blank(Blank::signal), "setpgid", {argument_is_not(1, 0)});
    for (const int command : {F_SETOWN, F_SETOWN_EX}) {
        filter.add(blank(Blank::signal), "fcntl", {argument_is(1, command)});
    }
    for (const int request : {FIOSETOWN, SIOCSPGRP}) {
        filter.add(blank(Blank::signal), "ioctl", {argument_is(1, request)});
    }
}

/// Comes first, and refuses other ABIs. Apart from the allowlist, because libseccomp lets an unconditional allow
/// swallow a conditional denial.
Program exceptions(Profile profile, std::uint32_t architecture) {
    Filter filter{architecture, SCMP_ACT_ALLOW};
    // The first two type into the caller's terminal; the third can leave it unusable.
    for (const int request : {TIOCSTI, TIOCLINUX, TIOCSETD}) {
        filter.add(SCMP_ACT_ERRNO(EPERM), "ioctl", {argument_is(1, request)});
    }
    if (profile == Profile::on_host) {
        guard_host_files(filter);
        guard_host_sockets(filter);
        guard_host_processes(filter);
    }
    return filter.compile();
}

/// One program that runs `second` wherever `first` would allow. Installing two takes longer.
Program chain(Program first, const Program& second) {
    for (std::size_t at = 0; at < first.size(); ++at) {
        if (first[at].code != (BPF_RET | BPF_K) || first[at].k != SCMP_ACT_ALLOW) continue;
        first[at] = {BPF_JMP | BPF_JA, 0, 0, static_cast<std::uint32_t>(first.size() - at - 1)};
    }
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

void write_case(Profile profile, std::uint32_t architecture, std::FILE* file) {
    std::fprintf(file, "    if (profile == Profile{%d} && architecture == %#x) {\n", static_cast<int>(profile),
                 architecture);
    std::fputs("        static constexpr sock_filter program[] = {\n", file);
    for (const auto [code, if_true, if_false, operand] :
         chain(exceptions(profile, architecture), allowlist(profile, architecture))) {
        std::fprintf(file, "            {%#x, %d, %d, %#x},\n", code, if_true, if_false, operand);
    }
    std::fputs("        };\n        return program;\n    }\n", file);
}

/// Both architectures, whichever this is, so that the tests check both. Their constants have the same values.
void write_source(const std::string& path) {
    std::FILE* const file = std::fopen(path.c_str(), "w");
    check(file != nullptr ? 0 : -1, "create " + path);
    std::fputs(
        "#include \"executor/seccomp/filter.hpp\"\n\n"
        "std::span<const sock_filter> stockade::executor::seccomp_filter(Profile profile, "
        "std::uint32_t architecture) {\n",
        file);
    for (const std::uint32_t architecture : {SCMP_ARCH_X86_64, SCMP_ARCH_AARCH64}) {
        for (const Profile profile : {Profile::in_namespaces, Profile::on_host})
            write_case(profile, architecture, file);
    }
    std::fputs("    return {};\n}\n", file);
    check(std::fclose(file), "write " + path);
}

}  // namespace

int main(int argc, char** argv) {
    try {
        check(argc == 2 ? 0 : -1, "tell where to write: give one file name");
        write_source(argv[1]);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "generate_filter: %s\n", error.what());
        return 1;
    }
}
