#pragma once

#include "rules/policy/policy.hpp"

namespace stockade::rules {

/// What the built-in "strict" policy lists: no interpreter, build tool or network client. Risk rules still apply.
Entries strict_commands();

}  // namespace stockade::rules
