#pragma once

#include <vector>

#include "rules/value.hpp"

namespace stockade::rules::shell {

/// Builds the words that an expansion gives: bash's field splitting.
class Fields {
public:
    /// `separators` is the value of IFS.
    explicit Fields(Value separators) : separators_{std::move(separators)} {}

    /// Text that is neither split nor taken as a glob.
    void add_quoted(const Value& text);
    /// The result of an unquoted expansion.
    void add_unquoted(const Value& text);
    /// Ends the current word, if one was begun.
    void end_word();

    std::vector<Value> finish() &&;

private:
    Value separators_;
    std::vector<Value> words_;
    Value word_;
    bool is_begun_ = false;
    bool after_blank_ = false;  ///< A blank ended the last word, so the next other separator makes no empty one.
};

/// Code that has gaps can be parsed with each mark spelled as bytes that mean nothing to bash.
std::string disguise_marks(const Value& code);
Value restore_marks(std::string_view literal);

}  // namespace stockade::rules::shell
