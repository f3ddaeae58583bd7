#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/commands/spec.hpp"
#include "rules/policy/toml_reader.hpp"

namespace stockade::rules {

/// Reads a `[[command]]` table: one spec for each name that its braces stand for.
/// `inherited` is the style of a command that names none.
std::vector<CommandSpec> read_command(const TomlValue& table, CommandSpec::Style inherited);

}  // namespace stockade::rules
