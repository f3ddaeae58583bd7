#include "executor/checkup.hpp"

#include <sys/wait.h>

#include <cstdlib>

#include <fmt/core.h>

#include "base/file.hpp"
#include "executor/descriptors.hpp"
#include "executor/fallback.hpp"
#include "executor/landlock_abi.hpp"
#include "executor/launcher/namespaces.hpp"
#include "executor/launcher/privileges.hpp"
#include "executor/limits/cgroup.hpp"
#include "executor/oci/backends.hpp"

namespace stockade::executor {
namespace {

constexpr std::uint64_t plenty = 1 << 30;

/// For steps that cannot be undone.
Trial try_in_child(std::string name, void (*steps)()) {
    FdPair ends = make_socket_pair();
    const pid_t child = base::checked(::fork(), "try", name);
    if (child == 0) {
        try {
            steps();
            ::_exit(EXIT_SUCCESS);
        } catch (const std::exception& error) {
            const std::string_view text = error.what();
            [[maybe_unused]] const ssize_t written = ::write(ends.theirs.get(), text.data(), text.size());
            ::_exit(EXIT_FAILURE);
        }
    }
    ends.theirs.reset();
    std::string problem = base::read_all(ends.ours.get(), 1 << 16, name);
    int status = 0;
    base::checked(::waitpid(child, &status, 0), "try", name);
    return {std::move(name), status == 0, WIFSIGNALED(status) ? "the attempt was killed" : std::move(problem)};
}

void enter_namespaces() {
    enter_user_namespace();
    enter_mount_namespace();
    enter_network_namespace();
}

void install_filter() {
    drop_privileges();
    filter_system_calls();
}

Trial describe_landlock(int abi) {
    if (abi == 0) return {"landlock", false, std::string{how_to_get_landlock}};
    std::string detail = fmt::format("ABI {}", abi);
    if (abi < abi_with_moves) detail += "; no file can be renamed into another directory before Linux 5.19";
    if (abi < abi_with_unix_sockets) detail += "; the landlock backend has no unix sockets before ABI 9";
    return {"landlock", true, detail};
}

Trial try_limit(std::string name, const Limits& limits, const Backend& backend, std::string_view means) {
    const std::optional<std::string> obstacle = obstacle_to(backend, limits);
    return {std::move(name), !obstacle, obstacle.value_or(std::string{means})};
}

std::vector<Trial> try_limits(const Backend& backend, const Limits& all) {
    constexpr std::string_view sampled =
        "by a watchdog, which a burst can overshoot; for a hard limit, run stockade in a delegated cgroup";
    const auto means = [&](bool has_cgroup) { return has_cgroup ? "by a cgroup" : sampled; };
    const Cgroup cgroup{all};
    const bool has_rlimit = backend.isolation() == Isolation::namespaces && ::getuid() != 0;
    return {
        try_limit("timeout", {.timeout = all.timeout}, backend, ""),
        try_limit("output", {.output = all.output}, backend, ""),
        try_limit("cpu", {.cpu = all.cpu}, backend, "by a watchdog"),
        try_limit("memory", {.memory = all.memory}, backend, means(cgroup.holds_memory())),
        try_limit("processes", {.processes = all.processes}, backend,
                  has_rlimit && !cgroup.holds_processes() ? "by an rlimit" : means(cgroup.holds_processes())),
        try_limit("file_size", {.file_size = all.file_size}, backend, "by an rlimit"),
        try_limit("tmp", {.tmp = all.tmp}, backend, "by a tmpfs"),
    };
}

BackendTrial try_backend(const Backend& backend, const Runtime& runtime) {
    const std::optional<std::string> obstacle = obstacle_to(backend, {}, {}, runtime);
    BackendTrial entry{{std::string{backend.name()}, !obstacle, obstacle.value_or("")}};
    if (obstacle) return entry;
    entry.guarantees = backend.guarantees();
    if (!obstacle_to(backend, {.memory = plenty, .processes = 64}, {"resources"}, runtime)) {
        entry.guarantees.emplace_back("resources");
    }
    return entry;
}

}  // namespace

Checkup examine_machine(const Runtime& runtime) {
    constexpr std::chrono::seconds patience{60};
    Checkup checkup{.landlock_abi = landlock_abi()};
    checkup.kernel = {try_in_child("user-namespaces", enter_namespaces), describe_landlock(checkup.landlock_abi),
                      try_in_child("seccomp", install_filter)};
    for (const Backend* backend : sandbox_backends()) {
        if (!checkup.backends.emplace_back(try_backend(*backend, {})).trial.works || !checkup.chosen.empty()) continue;
        checkup.chosen = backend->name();
        checkup.limits = try_limits(*backend, {.timeout = patience,
                                               .output = plenty,
                                               .cpu = patience,
                                               .memory = plenty,
                                               .processes = 64,
                                               .file_size = plenty,
                                               .tmp = plenty});
    }
    for (const Backend* backend : oci::backends()) {
        Runtime own = runtime;
        if (backend->isolation() != Isolation::container) own.image.clear();
        checkup.backends.push_back(try_backend(*backend, own));
    }
    return checkup;
}

}  // namespace stockade::executor
