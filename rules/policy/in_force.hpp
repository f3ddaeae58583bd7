#pragma once

#include <string>

#include "rules/policy/policy.hpp"

namespace stockade::rules {

/// The verdict that a rule has under a policy, and the line that sets it. `origin` is where the rule is written.
Setting<Verdict> verdict_in_force(const Policy& policy, const Rule& rule, std::string origin);

}  // namespace stockade::rules
