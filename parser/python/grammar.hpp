#pragma once

#include <optional>
#include <string_view>

#include "parser/python/syntax.hpp"

namespace stockade::parser::python {

/// What a named node of the grammar becomes; nothing if it is not on the allowlist.
std::optional<Kind> kind_of(std::string_view grammar_name);

}  // namespace stockade::parser::python
