// Runs during the build: writes the definition of seccomp_filter() to the file named by its argument.

#include <linux/filter.h>
#include <linux/netlink.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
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

namespace {

using Program = std::vector<sock_filter>;

void check(long result, const std::string& what) {
    if (result < 0) throw std::runtime_error{"cannot " + what};
}

/// The kernel cuts these arguments to 32 bits after the filter has seen all 64.
scmp_arg_cmp argument_is(unsigned index, scmp_datum_t value) {
    return {index, SCMP_CMP_MASKED_EQ, 0xffffffff, value};
}

class Filter {
public:
    explicit Filter(std::uint32_t default_action) : context_{seccomp_init(default_action), seccomp_release} {
        check(context_ ? 0 : -1, "start a filter");
        check(seccomp_attr_set(context_.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS), "refuse other ABIs");
        check(seccomp_attr_set(context_.get(), SCMP_FLTATR_CTL_OPTIMIZE, 2), "ask for a binary tree");
    }

    void add(std::uint32_t action, int call, const std::vector<scmp_arg_cmp>& conditions = {}) {
        check(seccomp_rule_add_array(context_.get(), action, call, conditions.size(), conditions.data()),
              "add a rule for system call " + std::to_string(call));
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
    std::unique_ptr<void, void (*)(void*)> context_;
};

std::set<int> allowed_with_any_arguments() {
    std::set<int> calls{stockade::executor::allowed_numbers.begin(), stockade::executor::allowed_numbers.end()};
    for (std::string_view rest = stockade::executor::allowed_calls; !rest.empty();) {
        const std::string name{rest.substr(0, rest.find(' '))};
        rest.remove_prefix(std::min(rest.size(), name.size() + 1));
        const int call = seccomp_syscall_resolve_name(name.c_str());
        check(call == __NR_SCMP_ERROR ? -1 : 0, "find the system call " + name);
        if (call >= 0) calls.insert(call);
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

Program allowlist() {
    Filter filter{SCMP_ACT_ERRNO(ENOSYS)};  // So that libraries fall back, as they do on an old kernel.
    constexpr scmp_datum_t namespaces =
        CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
    filter.add(SCMP_ACT_ALLOW, SCMP_SYS(clone), {{0, SCMP_CMP_MASKED_EQ, namespaces, 0}});

    // A network namespace does not contain every family: AF_VSOCK reaches a virtual machine's host.
    for (const int family : {AF_UNIX, AF_INET, AF_INET6}) {
        filter.add(SCMP_ACT_ALLOW, SCMP_SYS(socket), {argument_is(0, family)});
    }
    filter.add(SCMP_ACT_ALLOW, SCMP_SYS(socket), {argument_is(0, AF_NETLINK), argument_is(2, NETLINK_ROUTE)});
    filter.add(SCMP_ACT_ALLOW, SCMP_SYS(socketpair), {argument_is(0, AF_UNIX)});
    return allow_ranges(allowed_with_any_arguments(), filter.compile());
}

/// Comes first, and refuses other ABIs. Apart from the allowlist, because libseccomp lets an unconditional allow
/// swallow a conditional denial.
Program exceptions() {
    Filter filter{SCMP_ACT_ALLOW};
    // The first two type into the caller's terminal; the third can leave it unusable.
    for (const int request : {TIOCSTI, TIOCLINUX, TIOCSETD}) {
        filter.add(SCMP_ACT_ERRNO(EPERM), SCMP_SYS(ioctl), {argument_is(1, request)});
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

void write_source(const Program& program, const std::string& path) {
    std::FILE* const file = std::fopen(path.c_str(), "w");
    check(file != nullptr ? 0 : -1, "create " + path);
    std::fputs(
        "#include \"executor/seccomp/filter.hpp\"\n\n"
        "std::span<const sock_filter> stockade::executor::seccomp_filter() {\n"
        "    static constexpr sock_filter program[] = {\n",
        file);
    for (const auto [code, if_true, if_false, operand] : program) {
        std::fprintf(file, "        {%#x, %d, %d, %#x},\n", code, if_true, if_false, operand);
    }
    std::fputs("    };\n    return program;\n}\n", file);
    check(std::fclose(file), "write " + path);
}

}  // namespace

int main(int argc, char** argv) {
    try {
        check(argc == 2 ? 0 : -1, "tell where to write: give one file name");
        write_source(chain(exceptions(), allowlist()), argv[1]);
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "generate_filter: %s\n", error.what());
        return 1;
    }
}
