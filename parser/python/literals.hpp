#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "parser/python/syntax.hpp"

namespace stockade::parser::python {

/// A name as CPython looks it up, which is in NFKC: `ｅｖａｌ` is `eval`. Only what becomes ASCII is folded.
std::string fold_name(std::string_view name);

/// The value of a Kind::string_text, in UTF-8. Nothing if it holds `\N{...}` or a broken escape.
std::optional<std::string> decode_string(std::string_view encoded, StringStyle style);

}  // namespace stockade::parser::python
