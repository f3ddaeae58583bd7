// Three processes make a sandbox. The launcher creates the namespaces; its child is their PID 1, which builds the root
// and confines itself; the command is PID 1's child, and inherits all of that.

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <ctime>
#include <exception>

#include "base/error.hpp"
#include "executor/channel.hpp"
#include "executor/descriptors.hpp"
#include "executor/launcher/init.hpp"
#include "executor/launcher/landlock.hpp"
#include "executor/launcher/namespaces.hpp"
#include "executor/launcher/privileges.hpp"
#include "executor/launcher/root.hpp"
#include "executor/plan.hpp"
#include "executor/run.hpp"

namespace stockade::executor {
namespace {

[[noreturn]] void become_init(Channel& channel) {
    const std::optional<Message> message = channel.receive();
    if (!message) ::_exit(EXIT_FAILURE);
    const Plan plan = decode_plan(message->text);

    std::vector<int> inherited{STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    inherited.insert(inherited.end(), plan.descriptors.begin(), plan.descriptors.end());
    std::vector<int> kept = inherited;
    kept.push_back(channel.fd());
    close_all_but(kept);
    for (const int fd : inherited) isolate_if_carved_out(fd, plan.layout);

    // Outside the caller's session, neither its terminal nor its process group can be addressed.
    base::checked(::setsid(), "start", "a session");
    enter_root(plan.layout.steps);
    drop_privileges();
    base::checked(::chdir(plan.cwd.c_str()), "start in", plan.cwd);
    restrict_paths(plan.layout.writable, inherited);  // After the last mount: Landlock forbids mounting.
    filter_system_calls();                            // Last, so the filter need not allow our setup.
    run_as_init(plan, channel);
}

/// Runs a stage of the setup, tells the caller if it fails, and ends the process.
[[noreturn]] void run_stage(void (*stage)(Channel&), Channel& channel) {
    try {
        stage(channel);
    } catch (const std::exception& error) {
        channel.send({.kind = Message::Kind::failed, .text = std::string{"cannot build the sandbox: "} + error.what()});
    }
    ::_exit(EXIT_SUCCESS);
}

void launch(Channel& channel) {
    ::prctl(PR_SET_NAME, "stockade");
    ::signal(SIGCHLD, SIG_DFL);  // If the caller ignores it, no status could be waited for.
    enter_namespaces();
    // Puts PID 1's memory and descriptors out of the command's reach. Any earlier, it would lock the id maps.
    base::checked(::prctl(PR_SET_DUMPABLE, 0), "protect", "the sandbox's first process");

    // The launcher sleeps while PID 1 lives, so it lends its memory and descriptors: a copy would only take time.
    alignas(16) std::array<char, 1 << 20> stack;
    const auto start = [](void* argument) -> int { run_stage(become_init, *static_cast<Channel*>(argument)); };
    const pid_t init =
        ::clone(start, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD, &channel);
    ::waitpid(base::checked(init, "start", "the sandbox's first process"), nullptr, 0);

    // The last process to leave the namespaces spends a millisecond taking them apart, often on the processor that
    // the caller needs in order to finish. Let the caller go first.
    const timespec head_start{.tv_nsec = 3'000'000};
    ::nanosleep(&head_start, nullptr);
}

}  // namespace

void become_launcher_if_asked(int argc, char** argv) {
    if (argc != 3 || std::string_view{argv[1]} != launcher_flag) return;
    Channel channel{base::Fd{std::atoi(argv[2])}};
    run_stage(launch, channel);
}

}  // namespace stockade::executor
