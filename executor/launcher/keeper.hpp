#pragma once

#include "executor/backend.hpp"
#include "executor/channel.hpp"

namespace stockade::executor {

/// The launcher of a run without namespaces. It waits for the plan, and stands in for PID 1 as a subreaper. It stays
/// outside the command's confinement, from where it brokers its calls. Throws only before the command has started.
[[noreturn]] void become_keeper(const Channel& channel, Isolation isolation);

}  // namespace stockade::executor
