#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "parser/bash/syntax.hpp"

namespace stockade::parser::bash {

/// The most that substitutions, expansions and compound commands may nest, counted together.
constexpr int max_depth = 64;

struct Program {
    /// The first use of a kind of syntax, by one of the names in `syntax_names()`.
    struct Use {
        std::string_view name;
        Span span;
    };

    Script script;
    std::vector<Use> syntax;
    /// The first syntax that a POSIX shell such as dash reads differently and still runs: `&>`, `[[`, `((`, `$'`.
    std::optional<Span> bashism;
};

/// Every command that bash could run from the source's own syntax is in the result, or the result is a Failure.
std::variant<Program, Failure> parse(std::string_view source);

/// Reads text as the body of an unquoted here-document, which is how bash expands prompts and subscripts again.
std::variant<Word, Failure> parse_expansions(std::string_view text);

/// The allowlist of syntax, from which `[shell] deny_syntax` strikes names.
std::span<const std::string_view> syntax_names();

}  // namespace stockade::parser::bash
