#pragma once

#include <string_view>
#include <vector>

#include "rules/value.hpp"

/// Python's operations on strings and paths, for values with gaps. The working directory is ".".
namespace stockade::rules::python {

Value path_join(const Value& directory, const Value& name);
Value path_name(const Value& path);
/// There are two when the path ends in Mark::subpath. That of a bare name is empty.
std::vector<Value> path_parents(const Value& path);
/// The path without the last suffix of its name.
Value without_suffix(const Value& path);
Value expand_user(const Value& path, const Value& home);
/// Replaces `$HOME`; any other variable is a gap.
Value expand_variables(const Value& text, const Value& home);

/// Any one name in a directory.
Value any_name();
/// What a match of a pattern may be. `**` gives two: no directory, and some.
std::vector<Value> glob_matches(const Value& pattern);

/// The words between runs of white space.
std::vector<Value> split_words(const Value& text);

/// Literal text, then the argument that follows it.
struct FormatPiece {
    enum class Then { nothing, argument, gap };

    Value text;
    Then then = Then::nothing;
    std::string_view key;  ///< A keyword or a position; empty for the next argument.
};

/// The pieces of a template for `%` and for str.format(). They point into it.
std::vector<FormatPiece> percent_pieces(const Value& format);
std::vector<FormatPiece> brace_pieces(const Value& format);

}  // namespace stockade::rules::python
