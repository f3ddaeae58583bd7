#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stockade::rules {

/// Splits the text given to a database client at semicolons. Each statement is in lower case with single spaces, and
/// without comments and the content of its single-quoted strings. A client's own command (`.mode`, `\c`) ends with its
/// line. Where dialects disagree about a backslash in a string, the statements of both readings are returned.
std::vector<std::string> split_statements(std::string_view text);

}  // namespace stockade::rules
