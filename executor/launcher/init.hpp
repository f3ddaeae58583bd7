#pragma once

#include "executor/channel.hpp"
#include "executor/plan.hpp"

namespace stockade::executor {

/// Starts the command, then does the work of PID 1: reaps orphans, delivers the caller's signals, and kills whatever
/// is left when the command ends or the caller goes. Throws only before the command has started.
[[noreturn]] void run_as_init(const Plan& plan, const Channel& channel);

}  // namespace stockade::executor
