#pragma once

#include <string_view>

#include "rules/value.hpp"

namespace stockade::rules {

/// Whether text matches a rule's pattern: a glob, or several joined by `|`.
bool matches_pattern(std::string_view pattern, std::string_view text);

/// Whether text could be what `value` stands for, taking its wildcards as a shell does and its gaps as `*`.
/// With `is_file_name`, a wildcard does not match a leading dot.
bool could_be(const Value& value, std::string_view text, bool is_file_name = false);

/// Unquoted text as the shell reads it, with `*`, `?` and `[...]` made wildcards.
Value as_glob(std::string_view text);

}  // namespace stockade::rules
