#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "executor/spec.hpp"

namespace stockade::executor {

/// The cgroups of one sandbox: one on version 2, or one for each controller on version 1. They are made below this
/// process's own, so that outer limits keep holding, and no other cgroup is changed. A limit for which none can be had
/// is simply not held.
class Cgroup {
public:
    explicit Cgroup(const Limits& limits);
    Cgroup(const Cgroup&) = delete;
    Cgroup& operator=(const Cgroup&) = delete;
    /// Waits for the last process to leave.
    ~Cgroup();

    [[nodiscard]] bool holds_memory() const { return !memory_.empty(); }
    [[nodiscard]] bool holds_processes() const { return !pids_.empty(); }

    /// A single-threaded process joins by writing "0" to each.
    [[nodiscard]] std::vector<int> entrances() const;

    [[nodiscard]] bool ran_out_of_memory() const;
    [[nodiscard]] bool refused_a_process() const;
    [[nodiscard]] std::uint64_t peak_memory() const;  ///< 0 if it is not known.
    [[nodiscard]] std::optional<std::chrono::microseconds> cpu_time() const;

private:
    struct Group {
        std::string path;
        base::Fd entrance;
    };

    /// The folder that has this controller, or "" if it cannot be made or joined.
    std::string provide(std::string_view controller);
    [[nodiscard]] bool limit_memory(const std::string& folder, std::uint64_t bytes) const;

    bool is_unified_;
    std::vector<Group> groups_;
    std::string memory_, pids_, cpu_;
};

}  // namespace stockade::executor
