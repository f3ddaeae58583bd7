#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "base/fd.hpp"
#include "executor/limits/process_tree.hpp"

namespace stockade::executor {

/// Where a sandbox's use can be seen from outside. Only `proc` is always there.
struct Lookout {
    base::Fd proc;
    pid_t root = 0;     ///< The reaper above the command, as `proc` numbers it.
    base::Fd shm, tmp;  ///< The sandbox's own tmpfs folders.
    base::Fd segments;  ///< Its own /proc/sysvipc/shm.

    [[nodiscard]] std::string proc_path() const { return "/proc/self/fd/" + std::to_string(proc.get()); }
};

enum class Precision {
    at_most,  ///< Quick: a page counts once for each process that has it.
    exact,    ///< Makes the kernel walk every page table.
};

/// The bytes that the kernel could not drop: anonymous and shared memory, swap, and files that live in memory.
std::uint64_t memory_in_use(const Lookout& lookout, std::span<const Process> processes, Precision precision);

}  // namespace stockade::executor
