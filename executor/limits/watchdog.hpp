#pragma once

#include "executor/limits/cgroup.hpp"
#include "executor/limits/memory.hpp"
#include "executor/limits/usage.hpp"

namespace stockade::executor {

/// Compares a process tree with its limits: by the cgroup's counters where there are any, else by reading /proc.
/// It only measures, and needs no namespace.
class Watchdog {
public:
    Watchdog(const Limits& limits, const Cgroup& cgroup, Lookout lookout)
        : limits_{limits}, cgroup_{cgroup}, lookout_{std::move(lookout)} {}

    /// Measures now. The first call comes before the command starts, so the processes that it finds are our own.
    /// `just_ended` processes still count against the limit, which may be what made them give up.
    void inspect(std::uint64_t just_ended = 0);

    [[nodiscard]] const Usage& usage() const { return usage_; }

private:
    Limit read_counters();
    Limit read_processes(std::uint64_t just_ended);

    Limits limits_;
    const Cgroup& cgroup_;
    Lookout lookout_;
    Usage usage_;
    std::optional<std::uint64_t> own_tasks_;
};

}  // namespace stockade::executor
