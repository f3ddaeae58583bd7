#pragma once

#include <string_view>
#include <vector>

#include "rules/programs/programs.hpp"

/// What sed and awk have in common: a script, given inline or in files, that mostly just filters text.
namespace stockade::rules {

/// What a script does besides filtering.
struct ScriptEffects {
    std::vector<Argument> arguments;
    bool is_understood = true;  ///< If not, `arguments` holds what was found up to there.
};

/// The script: the values of `-e` and the content of the `-f` files, a line each, or else the first operand.
/// That operand is taken out of `invocation`.
Value take_script(const Run& run, Invocation& invocation);

/// Judges a filter whose script has been read, and returns what it prints.
Value run_filter(const Run& run, const Value& script, const ScriptEffects& effects);

/// The position of the `delimiter` that ends the regular expression starting at `at`; npos if there is none.
std::size_t end_of_regex(std::string_view text, std::size_t at, char delimiter);

}  // namespace stockade::rules
