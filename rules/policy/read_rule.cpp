#include "rules/policy/read_rule.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace stockade::rules {
namespace {

/// A matcher's keys come first.
constexpr auto rule_keys = std::to_array<std::string_view>({
    "command",
    "any_flag",
    "all_flags",
    "no_flag",
    "any_operand",
    "no_operand",
    "any_statement",
    "no_statement",
    "id",
    "verdict",
    "message",
    "hint",
    "match",
    "not_match",
    "also",
});
constexpr std::size_t matcher_key_count = 8;

bool is_id_char(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' || c == '-' ||
           c == '_';
}

std::vector<std::string> read_words(const TomlValue& value) {
    std::vector<std::string> words;
    if (value.type() == TomlValue::Type::array) {
        words = value.texts();
    } else {
        for (const std::string_view word : base::split(value.text(), " \t\n")) words.emplace_back(word);
    }
    const auto is_bad = [](const std::string& word) { return word.empty() || base::contains(word, " "); };
    if (words.empty() || std::any_of(words.begin(), words.end(), is_bad)) {
        value.fail(R"(`command` needs a program and any subcommand words, as "git push" or ["git", "push"])");
    }
    return words;
}

/// A flag without its dash would never match, and the rule would silently do nothing.
std::vector<std::string> read_flags(const TomlValue& table, std::string_view key) {
    for (const TomlValue& flag : table.items_at(key)) {
        if (!flag.text().starts_with('-')) flag.fail("a flag starts with a dash, unlike \"" + flag.text() + '"');
    }
    return table.texts_at(key);
}

Matcher read_rule_matcher(const TomlValue& table) {
    Matcher matcher = read_matcher(table);
    matcher.command = read_words(table.require("command"));
    return matcher;
}

}  // namespace

Matcher read_matcher(const TomlValue& table) {
    const TomlValue* command = table.find("command");
    return {
        .command = command != nullptr ? read_words(*command) : std::vector<std::string>{},
        .any_flag = read_flags(table, "any_flag"),
        .all_flags = read_flags(table, "all_flags"),
        .no_flag = read_flags(table, "no_flag"),
        .any_operand = table.texts_at("any_operand"),
        .no_operand = table.texts_at("no_operand"),
        .any_statement = table.texts_at("any_statement"),
        .no_statement = table.texts_at("no_statement"),
    };
}

Rule read_rule(const TomlValue& table) {
    table.allow_keys(rule_keys);
    Rule rule;
    const TomlValue& id = table.require("id");
    rule.id = id.text();
    if (rule.id.empty() || !std::all_of(rule.id.begin(), rule.id.end(), is_id_char)) {
        id.fail("a rule's id is made of letters, digits, `.`, `-` and `_`, as in \"team.no-prod\"");
    }
    if (const TomlValue* verdict = table.find("verdict")) {
        rule.verdict = verdict->choice({"ask", "deny"}) == "deny" ? Verdict::deny : Verdict::ask;
    }
    rule.message = table.text_at("message");
    if (rule.message.empty()) rule.message = "This command matches the rule " + rule.id + ".";
    rule.hint = table.text_at("hint");
    rule.match = table.texts_at("match");
    rule.not_match = table.texts_at("not_match");
    rule.matchers.push_back(read_rule_matcher(table));
    for (const TomlValue& other : table.items_at("also")) {
        other.allow_keys(std::span{rule_keys}.first(matcher_key_count));
        rule.matchers.push_back(read_rule_matcher(other));
    }
    return rule;
}

}  // namespace stockade::rules
