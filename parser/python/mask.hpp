#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "parser/python/syntax.hpp"
#include "parser/source.hpp"

namespace stockade::parser::python {

// CPython's own limits.
constexpr std::size_t max_block_depth = 100;
constexpr std::size_t max_bracket_depth = 200;

/// Code with everything taken out that the grammar and CPython read differently.
struct Masked {
    struct String {
        Span span;  ///< With its prefix and quotes.
        Span body;
        StringStyle style;
    };

    /// As long as the source. Comments and joined line ends are blanks, other line ends are LF, and strings are filled
    /// with `x` but for the expressions in their fields.
    std::string text;
    std::vector<String> strings;  ///< By where they start.
    /// A slip that no version of CPython accepts: a reserved word as a name, or a stray one after `;` or `!r`.
    std::optional<Span> slip;
};

/// Checks the encoding, then finds the comments, strings, brackets and blocks as CPython's tokenizer does.
std::variant<Masked, Failure> mask(std::string_view source);

}  // namespace stockade::parser::python
