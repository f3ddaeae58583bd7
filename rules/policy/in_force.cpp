#include "rules/policy/in_force.hpp"

namespace stockade::rules {

Setting<Verdict> verdict_in_force(const Policy& policy, const Rule& rule, std::string origin) {
    Setting<Verdict> verdict{rule.verdict, std::move(origin)};
    if (rule.id == "command.unlisted") verdict = policy.commands.unlisted;
    if (const auto chosen = policy.verdicts.find(rule.id); chosen != policy.verdicts.end()) verdict = chosen->second;
    const auto least = policy.least_verdicts.find(rule.id);
    return least != policy.least_verdicts.end() && least->second.value > verdict.value ? least->second : verdict;
}

}  // namespace stockade::rules
