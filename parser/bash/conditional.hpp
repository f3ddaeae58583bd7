#pragma once

#include "parser/bash/reader.hpp"

namespace stockade::parser::bash {

/// Starts after `[[` and ends after `]]`.
Conditional read_conditional(Reader& in);

/// At a `!` that is a word by itself: refuses `!(` if the source may make that a pattern.
void refuse_ambiguous_negation(const Reader& in);

}  // namespace stockade::parser::bash
