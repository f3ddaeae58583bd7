#pragma once

#include "rules/shell/variables.hpp"

namespace stockade::rules::shell {

/// The value of an expression of decimal numbers, variables that hold one, parentheses and `+ - * / %`.
/// Any other expression gives some number.
Value arithmetic_value(const Value& expression, const Variables& variables);

}  // namespace stockade::rules::shell
