#pragma once

#include "rules/commands/rule.hpp"
#include "rules/policy/toml_reader.hpp"

namespace stockade::rules {

/// Reads the matching keys of a table, none of which has to be there.
Matcher read_matcher(const TomlValue& table);

/// Reads one `[[rule]]` table of a pack or a policy. Throws base::Error, naming the file and the line.
Rule read_rule(const TomlValue& table);

}  // namespace stockade::rules
