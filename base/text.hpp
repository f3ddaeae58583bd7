#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stockade::base {

struct Utf8Char {
    char32_t code = 0xFFFD;
    std::size_t size = 1;
    bool valid = false;
};

/// The character at the start of non-empty `text`. A byte that starts no valid sequence is one invalid character.
Utf8Char decode_utf8(std::string_view text);
void append_utf8(std::string& text, char32_t code);

/// Replaces each byte that is not UTF-8 with U+FFFD.
std::string to_valid_utf8(std::string_view text);

/// Makes untrusted text safe for one line of a terminal: control, bidirectional and invisible characters and invalid
/// bytes become visible escapes.
std::string printable(std::string_view text);

/// Quotes a word, where it needs it, so that a POSIX shell reads it back as one argument.
std::string shell_quote(std::string_view word);

/// The non-empty pieces between any of the separators.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);
std::string join(std::span<const std::string> pieces, std::string_view separator);
std::string_view trim(std::string_view text);

/// Lowers ASCII letters only.
std::string to_lower(std::string_view text);
bool is_number(std::string_view text);

/// The candidate that takes the fewest edits to reach; empty if there are no candidates.
std::string_view nearest(std::string_view word, std::span<const std::string_view> candidates);

inline bool contains(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

inline bool is_one_of(std::string_view word, std::initializer_list<std::string_view> candidates) {
    return std::find(candidates.begin(), candidates.end(), word) != candidates.end();
}

}  // namespace stockade::base
