#pragma once

#include <cstddef>
#include <string_view>

#include "parser/bash/words.hpp"

/// Expansions and substitutions. Each function starts at the first character of its syntax and ends after the last.
namespace stockade::parser::bash {

/// Any `$` but those of `$'...'` and `$"..."`.
void read_dollar(Reader& in, Word& word, Place place);
void read_backticks(Reader& in, Word& word, Place place);
void read_process_substitution(Reader& in, Word& word);

/// `((...))`
Word read_arithmetic(Reader& in);

/// `[...]`
Word read_subscript(Reader& in);

/// Bash finds the end of some syntax by counting brackets, and only later reads what is inside. Refuses unless that
/// pairs the `brackets` at `open` and `close`, as we did.
void require_plain_close(const Reader& in, std::size_t open, std::size_t close, std::string_view brackets);

}  // namespace stockade::parser::bash
