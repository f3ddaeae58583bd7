#pragma once

#include <optional>
#include <string>
#include <vector>

#include "parser/bash/syntax.hpp"

namespace stockade::rules::shell {

/// A stretch of a word: one of its parts, or else unquoted text.
struct Piece {
    const parser::bash::Part* part = nullptr;
    std::string text;
};

using Pieces = std::vector<Piece>;

Pieces pieces_of(const parser::bash::Word& word);

/// Brace expansion. Nothing if it gives too many words, or words that bash would read anew, as in `$x{a,b}`.
std::optional<std::vector<Pieces>> expand_braces(const parser::bash::Word& word);

}  // namespace stockade::rules::shell
