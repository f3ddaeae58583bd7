#include "cli/rules_in_force.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "rules/catalog.hpp"
#include "rules/policy/in_force.hpp"

namespace stockade::cli {
namespace {

RuleInForce under(const rules::Policy& policy, rules::Rule rule, const std::string& source) {
    rules::Setting<rules::Verdict> verdict = rules::verdict_in_force(policy, rule, source);
    return {std::move(rule), source, std::move(verdict)};
}

}  // namespace

std::vector<RuleInForce> rules_in_force(const rules::Policy& policy) {
    std::vector<RuleInForce> entries;
    for (const std::string_view id : rules::builtin_rule_ids()) {
        if (auto rule = rules::find_builtin_rule(id)) entries.push_back(under(policy, std::move(*rule), "built-in"));
    }
    for (const auto& rule : policy.rules) entries.push_back(under(policy, rule.value, rule.origin));
    return entries;
}

std::vector<RuleInForce> rules_named(std::string_view id, const rules::Policy& policy) {
    const std::vector<RuleInForce> all = rules_in_force(policy);
    std::vector<RuleInForce> named;
    std::vector<std::string_view> ids;
    for (const RuleInForce& entry : all) {
        ids.push_back(entry.rule.id);
        if (entry.rule.id == id) named.push_back(entry);
    }
    if (!named.empty()) return named;
    throw base::Error{fmt::format(R"(there is no rule "{}"; the nearest is "{}" (see 'stockade rules'))", id,
                                  base::nearest(id, ids))};
}

}  // namespace stockade::cli
