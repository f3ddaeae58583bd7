#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/policy/policy.hpp"

namespace stockade::cli {

/// A rule, and what a policy makes of it.
struct RuleInForce {
    rules::Rule rule;
    std::string source;  ///< "built-in", or the policy line that defines it.
    rules::Setting<rules::Verdict> verdict;
};

/// The built-in rules by id, then the policy's own.
std::vector<RuleInForce> rules_in_force(const rules::Policy& policy);

/// Two, if a policy's rule has a built-in one's id. Throws base::Error, naming the nearest id, if there is none.
std::vector<RuleInForce> rules_named(std::string_view id, const rules::Policy& policy);

}  // namespace stockade::cli
