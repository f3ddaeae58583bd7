#pragma once

#include <sys/types.h>

#include <optional>
#include <span>
#include <string>

#include "executor/channel.hpp"
#include "executor/descriptors.hpp"

namespace stockade::executor {

/// Starts this executable again as a launcher, with an empty environment and every signal blocked.
/// It gets stdin, stdout, stderr, `channel` and `handovers`. The caller reaps it.
pid_t spawn_launcher(int channel, std::span<const Handover> handovers, const char* role = launcher_flag);

/// The path of this program. Nothing if it was deleted or replaced, since it cannot be mounted then.
std::optional<std::string> find_own_program();

}  // namespace stockade::executor
