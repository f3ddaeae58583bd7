#pragma once

#include <optional>

#include "parser/bash/reader.hpp"

namespace stockade::parser::bash {

/// Whether blanks and operators between `name[` and `]` are part of the word. They are at the start of a command.
enum class Subscripts { may_hold_blanks, end_at_blanks };

/// Reads an assignment if one starts here, and otherwise does not move.
std::optional<Assignment> read_assignment(Reader& in, Subscripts subscripts);

}  // namespace stockade::parser::bash
