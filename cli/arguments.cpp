#include "cli/arguments.hpp"

#include <algorithm>

#define CLI11_HAS_FILESYSTEM 0
#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"

namespace stockade::cli {
namespace {

bool is_switch(const Option& option) {
    return std::holds_alternative<bool*>(option.destination);
}

bool takes_value(const Syntax& syntax, std::string_view word) {
    return std::any_of(syntax.options.begin(), syntax.options.end(), [word](const Option& option) {
        if (is_switch(option) || !base::contains(option.names, word)) return false;
        const std::vector<std::string_view> names = base::split(option.names, ",");
        return std::find(names.begin(), names.end(), word) != names.end();
    });
}

/// How many words come before the `--` that is not itself an option's value. CLI11 would not say where it was.
std::size_t count_before_dashes(const Syntax& syntax, Words words) {
    std::size_t at = 0;
    while (at < words.size() && words[at] != "--") at += takes_value(syntax, words[at]) ? 2 : 1;
    return std::min(at, words.size());
}

/// Declaring an option takes CLI11 longer than parsing does. Short ones can be run together, so they always count.
bool may_be_used(const Option& option, Words words) {
    if (!option.names.starts_with("--") || base::contains(option.names, ",")) return true;
    return std::any_of(words.begin(), words.end(),
                       [&](const std::string& word) { return word.starts_with(option.names); });
}

/// Values are taken as they are: CLI11's typed options would read "[a,b]" as a list.
void declare(CLI::App& app, const Option& option) {
    const auto store = [destination = option.destination](const CLI::results_t& values) {
        if (auto* const* flag = std::get_if<bool*>(&destination)) {
            **flag = true;
            return std::all_of(values.begin(), values.end(), [](const std::string& value) { return value == "true"; });
        }
        if (auto* const* single = std::get_if<std::optional<std::string>*>(&destination)) **single = values.front();
        if (auto* const* list = std::get_if<std::vector<std::string>*>(&destination)) **list = values;
        return true;
    };
    CLI::Option* declared = app.add_option(std::string{option.names}, store);
    if (is_switch(option)) declared->expected(0);
    if (!std::holds_alternative<std::optional<std::string>*>(option.destination)) declared->take_all();
}

std::string render_help(const Syntax& syntax) {
    std::string text = fmt::format("{}{}", syntax.synopsis, syntax.options.empty() ? "" : "\nOptions:\n");
    for (const Option& option : syntax.options) {
        const std::string usage = fmt::format("{} {}", option.names, option.value_name);
        text += fmt::format("  {:<26}{}\n", usage, option.help);
    }
    return fmt::format("{}\n{}", text, syntax.epilogue);
}

[[noreturn]] void throw_unknown_option(const Syntax& syntax, std::string_view word, bool follows_operand) {
    std::vector<std::string_view> names{"--help"};
    for (const Option& option : syntax.options) names.push_back(base::split(option.names, ",").back());
    const std::string_view name = word.substr(0, word.find('='));
    std::string problem = fmt::format("unknown option {}; the nearest is {}", name, base::nearest(name, names));
    if (follows_operand && base::contains(syntax.synopsis, "-- PROGRAM"))
        problem += "; if it is a program's own, put -- before the program";
    throw_usage_error(syntax.name, problem);
}

/// Returns the words that are left, or nothing if it printed the help.
std::optional<std::vector<std::string>> parse_options(const Syntax& syntax, Words before) {
    if (before.empty()) return std::vector<std::string>{};
    CLI::App app;
    app.allow_extras();
    for (const Option& option : syntax.options) {
        if (may_be_used(option, before)) declare(app, option);
    }
    try {
        app.parse(std::vector<std::string>{before.rbegin(), before.rend()});
    } catch (const CLI::CallForHelp&) {
        print(render_help(syntax));
        return std::nullopt;
    } catch (const CLI::Error& error) {
        throw_usage_error(syntax.name, error.what());
    }
    return app.remaining();
}

}  // namespace

std::optional<Operands> parse_arguments(const Syntax& syntax, Words words) {
    const Words before = words.first(count_before_dashes(syntax, words));
    std::optional<std::vector<std::string>> plain = parse_options(syntax, before);
    if (!plain) return std::nullopt;
    Operands operands{.plain = std::move(*plain)};
    for (const std::string& word : operands.plain) {
        if (word.starts_with('-') && word != "-") throw_unknown_option(syntax, word, &word != operands.plain.data());
    }
    if (before.size() < words.size()) {
        const Words after = words.subspan(before.size() + 1);
        operands.after_dashes.emplace(after.begin(), after.end());
    }
    return operands;
}

void throw_usage_error(std::string_view subcommand, std::string_view problem) {
    throw base::Error{fmt::format("{} (see 'stockade {} --help')", problem, subcommand)};
}

}  // namespace stockade::cli
