#pragma once

#include "parser/bash/reader.hpp"

namespace stockade::parser::bash {

/// Reads to the end of the text.
Script scan_script(Reader& in);

/// Starts after the `(` of a substitution and ends after its `)`.
Script scan_substitution(Reader& in);

}  // namespace stockade::parser::bash
