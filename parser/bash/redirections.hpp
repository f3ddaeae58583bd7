#pragma once

#include <optional>
#include <string>

#include "parser/bash/reader.hpp"

namespace stockade::parser::bash {

/// What is needed to read a here-document's body, which starts on the next line.
struct HereDocument {
    std::string delimiter;
    bool is_literal = false;
    bool strips_tabs = false;
    int depth = 0;
};

struct ScannedRedirection {
    Redirection redirection;
    std::optional<HereDocument> here_document;
};

/// Whether a redirection's operator comes next.
bool at_redirection(const Reader& in);

/// Whether `word`, just read, is the `2` of `2>file` or the `{name}` of `{name}>file`.
bool is_descriptor(const Reader& in, const Word& word);

/// Starts at the operator. `descriptor` is the word before it, or null.
ScannedRedirection read_redirection(Reader& in, const Word* descriptor);

/// Whether the script is inside `$( )`, `<( )` or `>( )`, and ends at a `)`, or ends with its text.
enum class ScriptEnd { parenthesis, text };

/// Starts at the body's first line and ends after the delimiter's.
Word read_here_document(Reader& in, const HereDocument& document, ScriptEnd script_end);

}  // namespace stockade::parser::bash
