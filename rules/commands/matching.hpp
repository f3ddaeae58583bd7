#pragma once

#include <string_view>

#include "rules/commands/invocation.hpp"

namespace stockade::rules {

/// `maybe`: it depends on an argument that is not known before the run.
enum class Match { no, maybe, yes };

/// `input` is the command's standard input, or null.
Match match(const Matcher& matcher, const Invocation& invocation, const Value* input);

/// The matcher for an entry of `[commands]`, such as "git push --force".
Matcher matcher_for_entry(std::string_view entry);

/// Whether the command surely is what an allowlist's entry names: no operand is passed over as a flag's value.
bool is_covered_by(const Matcher& matcher, const Invocation& invocation);

/// The usage that the invocation's flags and operands select.
const Usage& usage_of(const Invocation& invocation);

}  // namespace stockade::rules
