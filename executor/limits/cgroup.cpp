#include "executor/limits/cgroup.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/vfs.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include <fmt/core.h>

#include "base/path.hpp"
#include "base/text.hpp"
#include "executor/limits/process_tree.hpp"

namespace stockade::executor {
namespace {

using namespace std::chrono_literals;

constexpr const char* mount_point = "/sys/fs/cgroup";
constexpr std::uint64_t most_pids = 1 << 22;  // pids.max takes no more.

bool is_filesystem(const std::string& path, long magic) {
    struct statfs status {};
    return ::statfs(path.c_str(), &status) == 0 && status.f_type == magic;
}

/// This process's folder in the version 1 hierarchy of `controller`, or without one in the unified hierarchy.
std::optional<std::string> own_folder(std::string_view controller) {
    const std::string memberships = read_kernel_file("/proc/self/cgroup").value_or("");
    for (std::string_view line : base::split(memberships, "\n")) {  // ID:CONTROLLER,...:PATH
        line.remove_prefix(line.find(':') + 1);
        const std::vector<std::string_view> names = base::split(line.substr(0, line.find(':')), ",");
        if (controller.empty() ? !names.empty() : std::ranges::find(names, controller) == names.end()) continue;
        const std::string_view path = line.substr(line.find(':') + 1);
        if (path.starts_with("/..")) break;  // Outside our cgroup namespace.
        std::string folder = fmt::format("{}/{}{}", mount_point, controller, path);
        if (is_filesystem(folder, controller.empty() ? CGROUP2_SUPER_MAGIC : CGROUP_SUPER_MAGIC)) return folder;
    }
    return std::nullopt;
}

bool may_write(const std::string& path) {
    return ::faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) == 0;
}

bool set(const std::string& folder, std::string_view name, std::uint64_t value) {
    const base::Fd file{::open(base::join_path(folder, name).c_str(), O_WRONLY | O_CLOEXEC)};
    const std::string text = std::to_string(value);
    return file && ::write(file.get(), text.data(), text.size()) >= 0;
}

std::uint64_t get(const std::string& folder, std::string_view name, std::string_view key = "") {
    return folder.empty() ? 0 : number_after(read_kernel_file(base::join_path(folder, name)).value_or(""), key);
}

bool has_swap() {
    struct sysinfo machine {};
    return ::sysinfo(&machine) < 0 || machine.totalswap > 0;
}

}  // namespace

Cgroup::Cgroup(const Limits& limits) : is_unified_{is_filesystem(mount_point, CGROUP2_SUPER_MAGIC)} {
    if (limits.memory) {
        const std::string folder = provide("memory");
        if (!folder.empty() && limit_memory(folder, *limits.memory)) memory_ = folder;
    }
    if (limits.processes) {
        const std::string folder = provide("pids");
        if (!folder.empty() && set(folder, "pids.max", std::min(*limits.processes, most_pids))) pids_ = folder;
    }
    if (limits.cpu) cpu_ = provide("cpuacct");
}

Cgroup::~Cgroup() {
    for (const Group& group : groups_) {
        for (auto pause = 1ms; ::rmdir(group.path.c_str()) < 0 && errno == EBUSY && pause < 1min; pause *= 2) {
            std::this_thread::sleep_for(pause);
        }
    }
}

std::string Cgroup::provide(std::string_view controller) {
    const std::optional<std::string> parent = own_folder(is_unified_ ? "" : controller);
    if (!parent || !may_write(*parent + "/cgroup.procs")) return "";
    const std::string prefix = base::join_path(*parent, fmt::format("stockade-{}-", ::getpid()));
    for (const Group& group : groups_) {
        if (group.path.starts_with(prefix)) return group.entrance ? group.path : "";
    }

    // Another PID namespace may have a process with our number.
    std::string path = prefix + std::to_string(std::chrono::steady_clock::now().time_since_epoch().count());
    if (::mkdir(path.c_str(), 0755) < 0) return "";
    // Moving one thread spares a machine-wide lock, which takes milliseconds.
    const std::string entrance = path + (is_unified_ ? "/cgroup.procs" : "/tasks");
    groups_.push_back({path, base::Fd{::open(entrance.c_str(), O_WRONLY | O_CLOEXEC)}});
    return groups_.back().entrance ? path : "";
}

bool Cgroup::limit_memory(const std::string& folder, std::uint64_t bytes) const {
    if (!set(folder, is_unified_ ? "memory.max" : "memory.limit_in_bytes", bytes)) return false;
    if (is_unified_) return set(folder, "memory.oom.group", 1) && (set(folder, "memory.swap.max", 0) || !has_swap());
    // A parent that has turned the OOM killer off passes that on, and its processes would hang at the limit.
    return set(folder, "memory.oom_control", 0) && (set(folder, "memory.memsw.limit_in_bytes", bytes) || !has_swap());
}

std::vector<int> Cgroup::entrances() const {
    std::vector<int> entrances;
    for (const Group& group : groups_) {
        if (group.entrance) entrances.push_back(group.entrance.get());
    }
    return entrances;
}

bool Cgroup::ran_out_of_memory() const {
    return get(memory_, is_unified_ ? "memory.events" : "memory.oom_control", "oom_kill ") > 0;
}

bool Cgroup::refused_a_process() const {
    return get(pids_, "pids.events", "max ") > 0;
}

std::uint64_t Cgroup::peak_memory() const {
    return get(memory_, is_unified_ ? "memory.peak" : "memory.max_usage_in_bytes");
}

std::optional<std::chrono::microseconds> Cgroup::cpu_time() const {
    if (cpu_.empty()) return std::nullopt;
    return std::chrono::microseconds{is_unified_ ? get(cpu_, "cpu.stat", "usage_usec ")
                                                 : get(cpu_, "cpuacct.usage") / 1000};
}

}  // namespace stockade::executor
