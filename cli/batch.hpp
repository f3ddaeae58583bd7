#pragma once

#include <optional>

#include "engine/setup.hpp"
#include "gate/json.hpp"
#include "rules/screen.hpp"

namespace stockade::cli {

/// Answers each line of stdin with one line on stdout, in order, until the input ends. `defaults` and `language` stand
/// in for what a line leaves out. Throws if the policy is wrong from the start, or a stream fails.
void answer_batch(const engine::Options& defaults, std::optional<rules::Language> language, gate::Detail detail,
                  const base::Host& host);

}  // namespace stockade::cli
