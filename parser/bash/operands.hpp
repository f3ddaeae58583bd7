#pragma once

#include "parser/bash/words.hpp"

/// The text inside `${ }`, arithmetic and subscripts. Each function stops before the character that ends it.
namespace stockade::parser::bash {

/// A pattern, a replacement or an unquoted default value.
Word read_operand(Reader& in);

/// The pattern of a replacement by `operation`, up to `/` or `}`.
Word read_search_pattern(Reader& in, std::string_view operation);

/// The value in `"${x:-value}"`.
Word read_quoted_default(Reader& in);

/// Arithmetic or a subscript, up to a `}` or to a `close` that no `open` matches.
Word read_expression(Reader& in, char open, char close);

}  // namespace stockade::parser::bash
