#include "executor/limits/watchdog.hpp"

#include <sys/vfs.h>

#include <algorithm>
#include <thread>

#include "base/error.hpp"

namespace stockade::executor {
namespace {

using namespace std::chrono_literals;

bool is_full(const base::Fd& folder) {
    struct statfs space {};
    return folder && ::fstatfs(folder.get(), &space) == 0 && (space.f_bfree == 0 || space.f_ffree == 0);
}

bool exceeds(std::chrono::microseconds time, const std::optional<std::chrono::milliseconds>& limit) {
    return limit && std::chrono::floor<std::chrono::milliseconds>(time) > *limit;
}

}  // namespace

void Watchdog::inspect(std::uint64_t just_ended) {
    usage_.filled_tmp = usage_.filled_tmp || is_full(lookout_.tmp);
    Limit exceeded = read_counters();
    if (exceeded == Limit::none) {
        exceeded = read_processes(just_ended);
        // /proc is no snapshot: a child that is reaped meanwhile, or one between vfork and exec, counts twice.
        if (exceeded == Limit::cpu || exceeded == Limit::memory) {
            std::this_thread::sleep_for(2ms);
            exceeded = read_processes(just_ended);
        }
    }
    if (usage_.exceeded == Limit::none) usage_.exceeded = exceeded;
}

Limit Watchdog::read_counters() {
    usage_.peak_memory = std::max(usage_.peak_memory, cgroup_.peak_memory());
    usage_.cpu_time = cgroup_.cpu_time().value_or(0us);
    if (cgroup_.ran_out_of_memory()) return Limit::memory;
    if (cgroup_.refused_a_process()) return Limit::processes;
    return exceeds(usage_.cpu_time, limits_.cpu) ? Limit::cpu : Limit::none;
}

Limit Watchdog::read_processes(std::uint64_t just_ended) {
    const bool counts_tasks = limits_.processes && !cgroup_.holds_processes();
    const bool counts_memory = limits_.memory && !cgroup_.holds_memory();
    const bool counts_cpu = limits_.cpu && !cgroup_.cpu_time();
    if (!counts_tasks && !counts_memory && !counts_cpu) return Limit::none;

    const std::vector<Process> tree = process_tree(lookout_.proc_path(), lookout_.root);
    if (tree.empty()) throw base::Error{"cannot find the sandbox's processes in /proc"};
    const std::span<const Process> processes = std::span{tree}.subspan(1);
    std::uint64_t tasks = just_ended;
    std::chrono::microseconds cpu_time = tree.front().reaped_cpu;
    for (const Process& process : processes) {
        tasks += process.threads;
        cpu_time += process.own_cpu + process.reaped_cpu;
    }
    if (!own_tasks_) own_tasks_ = tasks;
    if (counts_tasks && tasks - std::min(tasks, *own_tasks_) > *limits_.processes) return Limit::processes;
    if (counts_cpu && exceeds(cpu_time, limits_.cpu)) return Limit::cpu;
    if (!counts_memory || memory_in_use(lookout_, processes, Precision::at_most) <= *limits_.memory) return Limit::none;

    const std::uint64_t memory = memory_in_use(lookout_, processes, Precision::exact);
    usage_.peak_memory = std::max(usage_.peak_memory, memory);
    return memory > *limits_.memory ? Limit::memory : Limit::none;
}

}  // namespace stockade::executor
