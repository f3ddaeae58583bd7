#pragma once

#include <functional>

#include "base/fd.hpp"
#include "executor/plan.hpp"

// Each moves PID 1 into the rest of its namespaces, into the plan's root and under the seccomp filter, and returns the
// Landlock rules for that root.
namespace stockade::executor {

/// Builds what nearly every root begins with while the caller is still planning. Returns nothing if the plan begins
/// otherwise, or is about mounts that the host did not have when they were copied: then this process is of no use.
base::Fd move_in_early(const std::function<const Plan&()>& await_plan);

base::Fd move_in_afresh(const Plan& plan);

}  // namespace stockade::executor
