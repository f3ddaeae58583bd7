#include "executor/oci/guest.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "executor/launcher/init.hpp"
#include "executor/launcher/landlock.hpp"
#include "executor/launcher/namespaces.hpp"
#include "executor/launcher/privileges.hpp"
#include "executor/limits/leash.hpp"
#include "executor/oci/handover.hpp"
#include "executor/oci/image_environment.hpp"
#include "executor/oci/statx_shim.hpp"

namespace stockade::executor::oci {
namespace {

std::string_view variable_of(std::string_view assignment) {
    return assignment.substr(0, assignment.find('='));
}

/// An image's own variables, PATH above all, hold wherever the caller sets none.
class ImageCustody final : public Custody {
public:
    ImageCustody() {
        std::vector<std::string> assignments;
        for (char** entry = environ; *entry != nullptr; ++entry) assignments.emplace_back(*entry);
        variables_ = parse_variables(assignments);
        // Docker adds the user's proxies, with their passwords. The name is another in each of a session's containers.
        std::erase_if(variables_, [](const auto& variable) {
            return base::to_lower(variable.first).ends_with("_proxy") || variable.first == "HOSTNAME";
        });
        variables_.emplace("PATH", "/usr/local/bin:/usr/bin:/bin");
    }

    void adapt(Plan& program) const override {
        const base::Environment whole = lay_over_image(parse_variables(program.environment), variables_);
        program.environment.clear();
        for (const auto& [name, value] : whole) program.environment.emplace_back(name).append("=").append(value);
    }

private:
    base::Environment variables_;
};

/// Holds the limits that mean nothing to the host's kernel, and makes up for an old gVisor's statx.
class GvisorCustody final : public Custody {
public:
    explicit GvisorCustody(const Limits& limits) : limits_{limits} {
        struct statx status {};
        needs_shim_ = ::syscall(SYS_statx, AT_FDCWD, "/", AT_NO_AUTOMOUNT, STATX_TYPE, &status) < 0 && errno == EINVAL;
        if (!needs_shim_) return;
        base::write_all(base::open_file(shim_path, O_WRONLY | O_CREAT | O_EXCL, 0444).get(), statx_shim(), shim_path);
    }

    void confine_command() const override {
        // This process counts too.
        const bool holds_processes =
            !limits_.processes || lower_limit(RLIMIT_NPROC, std::max(*limits_.processes + 1, *limits_.processes));
        if (!holds_processes || (limits_.file_size && !lower_limit(RLIMIT_FSIZE, *limits_.file_size))) {
            base::throw_errno("apply", "the limits");
        }
    }

    void adapt(Plan& program) const override {
        if (!needs_shim_) return;
        const auto given = std::ranges::find(program.environment, "LD_PRELOAD", variable_of);
        if (given != program.environment.end() && base::contains(*given, shim_path)) return;
        std::string& preloads =
            given != program.environment.end() ? given->append(":") : program.environment.emplace_back("LD_PRELOAD=");
        preloads += shim_path;
    }

private:
    static constexpr const char* shim_path = "/dev/statx.so";

    Limits limits_;
    bool needs_shim_ = false;
};

/// Puts this process's memory and descriptors out of the command's reach.
void protect_self() {
    base::checked(::prctl(PR_SET_DUMPABLE, 0), "protect", "the sandbox's first process");
}

[[noreturn]] void serve_in_gvisor(Plan& plan, const Channel& caller) {
    GvisorCustody custody{std::exchange(plan.limits, {})};
    custody.adapt(plan);
    // runsc has to be root in its namespace, and so starts this process as root.
    if (plan.identity.user != 0 || plan.identity.group != 0)
        enter_user_namespace_as(plan.identity.user, plan.identity.group);
    protect_self();
    drop_privileges();
    base::checked(::chdir(plan.cwd.c_str()), "start in", plan.cwd);
    filter_system_calls();
    run_as_reaper(plan, caller, custody);
}

[[noreturn]] void serve_in_container(Plan& plan, const Channel& caller) {
    if (::geteuid() != plan.identity.user) throw base::Error{"the runtime did not start it as the caller"};
    protect_self();
    ImageCustody custody;
    custody.adapt(plan);
    forbid_new_privileges();
    filter_system_calls();
    base::Fd path_rules = make_path_rules(plan.landlock_abi, base::open_file("/", O_PATH), plan.layout.writable);
    confine_and_run(plan, std::move(path_rules), caller, custody);
}

Welcome knock_from_container() {
    const std::string path = base::join_path(guest_folder, door_name);
    base::Fd door{base::checked(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "reach", path)};
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof address.sun_path - 1);
    base::checked(::connect(door.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), "reach", path);
    // These two are closed with the rest.
    const std::array evidence{base::open_file("/", O_PATH).release(),
                              static_cast<int>(base::checked(::syscall(SYS_pidfd_open, 1, 0), "open", "a pidfd"))};
    return knock(Channel{std::move(door)}, evidence);
}

void serve_as_guest(bool is_in_gvisor) {
    if (::getpid() != 1) throw base::Error{"its first process is not PID 1"};  // Or kill(-1) would reach outsiders.
    sigset_t all;
    ::sigfillset(&all);
    ::sigprocmask(SIG_SETMASK, &all, nullptr);
    ::prctl(PR_SET_NAME, "stockade");
    ::setsid();  // Fails if the runtime has done it.
    auto [plan, caller] = is_in_gvisor ? knock(Channel{base::Fd{STDIN_FILENO}}, {}) : knock_from_container();
    try {
        ::umask(plan.identity.umask);
        if (is_in_gvisor) serve_in_gvisor(plan, caller);
        serve_in_container(plan, caller);
    } catch (const std::exception& error) {
        caller.send({.kind = Message::Kind::failed, .text = std::string{"cannot build the sandbox: "} + error.what()});
    }
}

}  // namespace

void become_guest_if_asked(int argc, char** argv) {
    if (argc != 2 || !base::is_one_of(argv[1], {gvisor_guest_flag, container_guest_flag})) return;
    try {
        serve_as_guest(std::string_view{argv[1]} == gvisor_guest_flag);
    } catch (const std::exception& error) {
        ::dprintf(STDERR_FILENO, "%s\n", error.what());  // The launcher passes on what the runtime prints.
    }
    ::_exit(EXIT_FAILURE);
}

}  // namespace stockade::executor::oci
