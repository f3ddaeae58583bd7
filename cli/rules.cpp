#include <unistd.h>

#include <algorithm>
#include <array>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/rules_in_force.hpp"
#include "cli/screening_flags.hpp"
#include "cli/subcommands.hpp"
#include "gate/json.hpp"
#include "gate/palette.hpp"

namespace stockade::cli {
namespace {

namespace json = boost::json;
using rules::Matcher;
using rules::Verdict;

constexpr std::string_view rules_synopsis = R"(Lists the rules with the verdicts in force here, or explains one.

Usage: stockade rules [OPTIONS] [ID]
)";

constexpr std::string_view rules_epilogue = R"(Examples:
  stockade rules
  stockade rules fs.delete-recursive
  stockade rules --json --policy team.toml
)";

struct MatcherKey {
    std::string_view key;    ///< In a policy, and in JSON.
    std::string_view words;  ///< In text.
    std::vector<std::string> Matcher::*patterns;
};

constexpr auto conditions = std::to_array<MatcherKey>({
    {"any_flag", "any of the flags", &Matcher::any_flag},
    {"all_flags", "all of the flags", &Matcher::all_flags},
    {"no_flag", "none of the flags", &Matcher::no_flag},
    {"any_operand", "an operand like", &Matcher::any_operand},
    {"no_operand", "no operand like", &Matcher::no_operand},
    {"any_statement", "a statement like", &Matcher::any_statement},
    {"no_statement", "that statement unlike", &Matcher::no_statement},
});

json::object rule_json(const RuleInForce& entry) {
    const rules::Rule& rule = entry.rule;
    json::array matchers;
    for (const Matcher& matcher : rule.matchers) {
        json::object object{{"command", gate::to_json(matcher.command)}};
        for (const MatcherKey& condition : conditions) {
            const std::vector<std::string>& patterns = matcher.*condition.patterns;
            if (!patterns.empty()) object[condition.key] = gate::to_json(patterns);
        }
        matchers.push_back(std::move(object));
    }
    return {{"id", rule.id},
            {"verdict", rules::name_of(entry.verdict.value)},
            {"decided_by", entry.verdict.origin},
            {"source", entry.source},
            {"message", rule.message},
            {"hint", rule.hint},
            {"matchers", std::move(matchers)},
            {"match", gate::to_json(rule.match)},
            {"not_match", gate::to_json(rule.not_match)}};
}

std::string render_list(std::span<const RuleInForce> entries, const gate::Palette& palette) {
    std::size_t width = 0;
    for (const RuleInForce& entry : entries) width = std::max(width, entry.rule.id.size());
    std::string text;
    for (const RuleInForce& entry : entries) {
        const auto& [verdict, origin] = entry.verdict;
        text += fmt::format("{:<{}}  {}  {}", entry.rule.id, width,
                            palette.verdict(verdict, fmt::format("{:<5}", rules::name_of(verdict))),
                            base::printable(entry.rule.message));
        if (origin != "built-in") text += palette.faint(fmt::format(" (set by {})", base::printable(origin)));
        text += '\n';
    }
    return text;
}

std::string describe(const Matcher& matcher) {
    std::string text = base::join(matcher.command, " ");
    std::string_view link = ", with";
    for (const MatcherKey& condition : conditions) {
        const std::vector<std::string>& patterns = matcher.*condition.patterns;
        if (patterns.empty()) continue;
        text += fmt::format("{} {} {}", link, condition.words, base::join(patterns, ", "));
        link = "; and";
    }
    return text;
}

/// The TOML that gives the rule its next likeliest verdict.
std::vector<std::string> lines_to_change(const RuleInForce& entry) {
    const std::string_view other = entry.verdict.value == Verdict::ask ? "allow" : "ask";
    // Without this key no command is held to the list, whatever [verdicts] says.
    if (entry.rule.id == "command.unlisted") return {"[commands]", fmt::format(R"(unlisted = "{}")", other)};
    return {"[verdicts]", fmt::format(R"("{}" = "{}")", entry.rule.id, other)};
}

std::string render_section(std::string_view title, std::span<const std::string> lines, const gate::Palette& palette) {
    if (lines.empty()) return {};
    std::string text = fmt::format("\n{}\n", palette.label(title));
    for (const std::string& line : lines) text += fmt::format("  {}\n", base::printable(line));
    return text;
}

std::string render_rule(const RuleInForce& entry, const engine::Setup& setup, const gate::Palette& palette) {
    const rules::Rule& rule = entry.rule;
    const auto& [verdict, origin] = entry.verdict;
    std::string text = fmt::format("{}: {}\n\n", palette.strong(rule.id), base::printable(rule.message));
    text += fmt::format("{} {} ({}{})\n", palette.label("Verdict:"), palette.verdict(verdict, rules::name_of(verdict)),
                        origin == "built-in" ? "" : "set by ", base::printable(origin));
    text += fmt::format("{}  {}\n", palette.label("Source:"), base::printable(entry.source));
    if (!rule.hint.empty()) text += fmt::format("{}    {}\n", palette.label("Hint:"), base::printable(rule.hint));

    std::vector<std::string> matchers;
    matchers.reserve(rule.matchers.size());
    for (const Matcher& matcher : rule.matchers) matchers.push_back(describe(matcher));
    text += render_section("Matches:", matchers, palette);
    text += render_section("Examples that match:", rule.match, palette);
    text += render_section("Examples that do not:", rule.not_match, palette);

    // The user's own file is the weakest, so it cannot overrule a line that is already there.
    const std::string user_policy = base::join_path(setup.context.host.config_directory(), "policy.toml");
    const std::string place = origin == entry.source ? "in " + user_policy : "in place of " + origin;
    const std::string title = fmt::format("To change the verdict, {}:", base::printable(place));
    return text + render_section(title, lines_to_change(entry), palette);
}

}  // namespace

int rules_command(Words words) {
    ScreeningFlags flags;
    const Syntax syntax{"rules", rules_synopsis, flags.options_named({"--json", "--policy", "--workspace"}),
                        rules_epilogue};
    const std::optional<Operands> operands = parse_arguments(syntax, words);
    if (!operands) return 0;
    if (operands->plain.size() > 1 || operands->after_dashes) throw_usage_error(syntax.name, "give at most one ID");

    const base::Host host = base::Host::current();
    const engine::Setup setup = engine::prepare(flags.engine_options(host), host);
    tell_each(setup.policy.notices);
    const bool lists = operands->plain.empty();
    const auto entries = lists ? rules_in_force(setup.policy) : rules_named(operands->plain.front(), setup.policy);
    const auto palette = gate::Palette::for_descriptor(STDOUT_FILENO, host);
    if (flags.json) {
        json::array list;
        for (const RuleInForce& entry : entries) list.push_back(rule_json(entry));
        print(gate::json_line({{"schema", gate::json_schema}, {"rules", std::move(list)}}));
    } else if (lists) {
        print(render_list(entries, palette));
    } else {
        std::vector<std::string> pages;
        pages.reserve(entries.size());
        for (const RuleInForce& entry : entries) pages.push_back(render_rule(entry, setup, palette));
        print(base::join(pages, "\n"));
    }
    return 0;
}

}  // namespace stockade::cli
