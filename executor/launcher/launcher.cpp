// Three processes make a sandbox. The launcher creates the user namespace; its child is PID 1, which builds the
// root, as the plan says, and confines itself; the command is PID 1's child, and inherits all of that.

#include <malloc.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <array>
#include <cstdlib>
#include <exception>
#include <functional>

#include "base/error.hpp"
#include "base/text.hpp"
#include "executor/channel.hpp"
#include "executor/descriptors.hpp"
#include "executor/launcher/init.hpp"
#include "executor/launcher/keeper.hpp"
#include "executor/launcher/move_in.hpp"
#include "executor/launcher/namespaces.hpp"
#include "executor/launcher/privileges.hpp"
#include "executor/limits/warden.hpp"
#include "executor/live/mounter.hpp"
#include "executor/oci/guest.hpp"
#include "executor/oci/handover.hpp"
#include "executor/oci/launchers.hpp"
#include "executor/plan.hpp"
#include "executor/proxy/connector.hpp"
#include "executor/run.hpp"
#include "executor/spare_launcher.hpp"

namespace stockade::executor {
namespace {

Plan await_plan(const Channel& channel) {
    const std::optional<Message> message = channel.receive();
    if (!message) ::_exit(EXIT_FAILURE);
    return decode_plan(message->text);
}

void keep_only_handovers(const Plan& plan, std::initializer_list<int> own) {
    std::vector<int> kept = inherited_descriptors(plan);
    kept.insert(kept.end(), own);
    close_all_but(kept);
}

[[noreturn]] void become_init(const Plan& plan, base::Fd path_rules, const Channel& channel) {
    keep_only_handovers(plan, {channel.fd(), path_rules.get()});
    Custody custody;
    confine_and_run(plan, std::move(path_rules), channel, custody);
}

/// Runs a stage of the setup, tells the caller if it fails, and ends the process.
[[noreturn]] void run_stage(const Channel& channel, const auto& stage) {
    try {
        stage();
    } catch (const std::exception& error) {
        channel.send({.kind = Message::Kind::failed, .text = std::string{"cannot build the sandbox: "} + error.what()});
    }
    ::_exit(EXIT_SUCCESS);
}

/// Runs `stage` as PID 1 of a new namespace, and waits for its end.
void run_first_process(const Channel& channel, const auto& stage) {
    auto whole = [&] {
        run_stage(channel, [&] {
            // Outside the caller's session, neither its terminal nor its process group can be addressed.
            base::checked(::setsid(), "start", "a session");
            stage();
        });
    };
    const auto start = [](void* function) {
        (*static_cast<decltype(whole)*>(function))();
        return EXIT_FAILURE;
    };
    // This thread sleeps while PID 1 lives, so it lends its memory and descriptors: a copy would only take time.
    alignas(16) std::array<char, 1 << 20> stack;
    constexpr int flags = CLONE_NEWPID | CLONE_VM | CLONE_VFORK | CLONE_FILES | SIGCHLD;
    const pid_t init = ::clone(start, stack.data() + stack.size(), flags, &whole);
    ::waitpid(base::checked(init, "start", "the sandbox's first process in a PID namespace"), nullptr, 0);
}

void prepare_launcher() {
    ::prctl(PR_SET_NAME, "stockade");
    ::signal(SIGCHLD, SIG_DFL);  // If the caller ignores it, no status could be waited for.
}

/// Calls `before_first_process` at the last moment at which no descriptor has been opened.
[[noreturn]] void launch_in_namespaces(const Channel& channel, const std::function<void()>& before_first_process) {
    enter_user_namespace();
    // Puts PID 1's memory and descriptors out of the command's reach. Any earlier, it would lock the id maps.
    base::checked(::prctl(PR_SET_DUMPABLE, 0), "protect", "the sandbox's first process");
    ::mallopt(M_ARENA_MAX, 1);  // A heap of its own for the second thread would cost more than all it allocates.
    forbid_new_privileges();
    before_first_process();

    Plan plan;
    bool starts_over = false;
    run_first_process(channel, [&] {
        base::Fd path_rules = move_in_early([&]() -> const Plan& { return plan = await_plan(channel); });
        if (path_rules) become_init(plan, std::move(path_rules), channel);
        starts_over = true;
    });
    // There is no way back to the host's mounts, so that takes another process.
    if (starts_over) run_first_process(channel, [&] { become_init(plan, move_in_afresh(plan), channel); });
    ::_exit(EXIT_SUCCESS);  // PID 1 may have been killed with the shared memory in any state.
}

[[noreturn]] void launch_with_runtime(const Channel& channel, Isolation isolation) {
    oci::fill_closed_streams();
    const Plan plan = await_plan(channel);
    keep_only_handovers(plan, {channel.fd()});
    base::checked(::setsid(), "start", "a session");  // Ctrl-C is for the command, not for the runtime.
    if (isolation == Isolation::container) {
        oci::launch_container(plan, channel);
    } else {
        enter_user_namespace_as(0, 0);
        run_first_process(channel, [&] { oci::launch_gvisor(plan, channel); });
    }
    ::_exit(EXIT_SUCCESS);
}

void launch(const Channel& channel, std::string_view role) {
    prepare_launcher();
    if (role == gvisor_launcher_flag) launch_with_runtime(channel, Isolation::gvisor);
    if (role == container_launcher_flag) launch_with_runtime(channel, Isolation::container);
    if (role == landlock_launcher_flag) become_keeper(channel, Isolation::landlock);
    if (role == unconfined_launcher_flag) become_keeper(channel, Isolation::none);
    launch_in_namespaces(channel, [] {});
}

}  // namespace

void become_launcher_if_asked(int argc, char** argv) {
    proxy::become_connector_if_asked(argc, argv);
    oci::become_guest_if_asked(argc, argv);
    if (argc == 3 && std::string_view{argv[1]} == warden_flag) serve_as_warden(Channel{base::Fd{std::atoi(argv[2])}});
    if (argc == 3 && std::string_view{argv[1]} == mounter_flag) serve_as_mounter(Channel{base::Fd{std::atoi(argv[2])}});
    if (argc != 3 || !base::is_one_of(argv[1], {launcher_flag, landlock_launcher_flag, gvisor_launcher_flag,
                                                container_launcher_flag, unconfined_launcher_flag})) {
        return;
    }
    const Channel channel{base::Fd{std::atoi(argv[2])}};
    run_stage(channel, [&] { launch(channel, argv[1]); });
}

void fork_spare_launcher(int argc, char** argv) {
    std::optional<Channel> channel = fork_spare({argv, argv + argc});
    if (!channel) return;
    run_stage(*channel, [&] {
        prepare_launcher();
        launch_in_namespaces(*channel, [&] {
            if (!await_handovers(*channel)) ::_exit(EXIT_SUCCESS);
        });
    });
}

}  // namespace stockade::executor
