#pragma once

#include <span>
#include <string_view>

#include "rules/value.hpp"

namespace stockade::rules::shell {

/// `${x#p}`, `${x/p/r}`, `${x:1:2}`, `${x^^}` and their kin. Unknown unless the value and the operands are known.
/// The wildcards of a pattern are marks.
Value apply_operation(const Value& value, std::string_view operation, std::span<const Value> operands);

}  // namespace stockade::rules::shell
