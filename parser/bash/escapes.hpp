#pragma once

#include <string>
#include <string_view>

namespace stockade::parser::bash {

/// The three sets of backslash escapes, which differ in octal numbers, quotes and `\c`.
enum class Escapes { ansi_c, printf_format, echo };

/// Decodes the escapes as bash does in a UTF-8 locale. The result may hold NUL bytes; for `echo` it ends at `\c`.
std::string decode_escapes(std::string_view text, Escapes escapes);

}  // namespace stockade::parser::bash
