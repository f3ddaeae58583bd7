#pragma once

#include <string>
#include <string_view>

#include "parser/bash/reader.hpp"

/// Words and their quoting.
namespace stockade::parser::bash {

/// Which parentheses belong to a word.
enum class Groups {
    none,
    optional_extglob,  ///< `@(...)` and the like, in a place where without `extglob` they are a syntax error.
    extglob,           ///< The same after `==` in `[[ ]]`, where the option is always on.
    regex,             ///< Any, and `|` too: after `=~`.
};

/// Where in a word the reader is.
enum class Place {
    word,
    double_quotes,
    document,        ///< An unquoted here-document.
    operand,         ///< Inside `${ }` or a pattern's parentheses.
    quoted_operand,  ///< Inside double quotes there, or in arithmetic.
    quoted_default,  ///< The value in `"${x:-value}"`, which bash strips of double quotes and then reads again.
};

constexpr bool is_quoted(Place place) {
    return place != Place::word && place != Place::operand;
}

/// Empty if no word starts here.
Word read_word(Reader& in, Groups groups);

/// Refuses if no word starts after the blanks.
Word expect_word(Reader& in, Groups groups);

/// Reads to the end as the body of an unquoted here-document.
Word read_document(Reader& in);

/// The text of a word that has no quoting and no expansion; otherwise empty.
std::string_view plain_text(const Word& word);

/// Whether a `(` right after this text would open an extglob pattern.
bool ends_in_extglob_operator(std::string_view text);

void append_literal(Word& word, std::string_view text, bool quoted);

/// Reads one quoted string, escape, expansion or other character, at a place outside double quotes.
void read_unquoted_part(Reader& in, Word& word, Place place);

/// Each starts at its opening character.
void read_double_quotes(Reader& in, Word& word, Place inside);
void read_ansi_c_string(Reader& in, Word& word, Place place);

/// Reads a backslash inside double quotes, where it escapes only `escapable`.
void read_quoted_backslash(Reader& in, Word& word, std::string_view escapable);

}  // namespace stockade::parser::bash
