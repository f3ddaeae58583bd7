#pragma once

#include <sched.h>

#include <optional>

namespace stockade::executor {

/// The scheduler leaves a new or woken task on the processor of the one that it is meant to overlap, where one of them
/// waits. Holding it to `others` for a moment moves it once.
struct Processors {
    cpu_set_t allowed, others;

    /// For the calling thread; nothing if it has only the one that it is on. Safe after vfork.
    static std::optional<Processors> current() {
        Processors found{};
        unsigned own = 0;
        // Not sched_getcpu, which in a child that borrows its parent's memory gives the parent's.
        if (::getcpu(&own, nullptr) != 0 || ::sched_getaffinity(0, sizeof found.allowed, &found.allowed) != 0)
            return std::nullopt;
        found.others = found.allowed;
        CPU_CLR(own, &found.others);
        if (CPU_COUNT(&found.others) == 0) return std::nullopt;
        return found;
    }

    /// Moves a task, or with 0 the calling thread, to another processor, and lets it run anywhere from there.
    void move_once(pid_t task) const {
        if (::sched_setaffinity(task, sizeof others, &others) == 0) ::sched_setaffinity(task, sizeof allowed, &allowed);
    }

    /// Lets the calling thread run anywhere again.
    void release() const { ::sched_setaffinity(0, sizeof allowed, &allowed); }
};

}  // namespace stockade::executor
