#include "parser/bash/conditional.hpp"

#include "base/text.hpp"
#include "parser/bash/words.hpp"

namespace stockade::parser::bash {
namespace {

bool is_unary_operator(std::string_view word) {
    return word.size() == 2 && word.front() == '-' && is_any(word.back(), "abcdefghknoprstuvwxzGLNORS");
}

/// Follows bash's grammar, because an operator decides how the word after it is read.
class ConditionalReader {
public:
    explicit ConditionalReader(Reader& in) : in_{in} {}

    Conditional read() && {
        std::size_t open = 0;
        do {
            open += read_prefixes();
            read_test();
            for (skip_lines(); open > 0 && accept_operator(")"); skip_lines()) --open;
        } while (accept_operator("&&") || accept_operator("||"));
        if (open > 0 || !in_.accept_word("]]")) in_.refuse_next(open > 0 ? "`)`" : "`]]`");
        return std::move(result_);
    }

private:
    void skip_lines() {
        in_.skip_blanks();
        while (in_.accept("\n")) in_.skip_blanks();
    }

    bool accept_operator(std::string_view text) {
        const std::size_t start = in_.position();
        if (!in_.accept(text)) return false;
        result_.words.push_back({{}, in_.span_from(start)});
        append_literal(result_.words.back(), text, false);
        return true;
    }

    /// Reads any `(` and `!`, and returns the number of parentheses.
    std::size_t read_prefixes() {
        for (std::size_t open = 0;;) {
            skip_lines();
            if (accept_operator("(")) {
                ++open;
            } else if (in_.sees_word("!")) {
                refuse_ambiguous_negation(in_);
                accept_operator("!");
            } else {
                return open;
            }
        }
    }

    /// Returns the word's plain text, which lasts until the next word is read.
    std::string_view read_operand(Groups groups) {
        in_.skip_blanks();
        if (in_.sees_word("]]")) in_.refuse_next("a word");
        result_.words.push_back(expect_word(in_, groups));
        return plain_text(result_.words.back());
    }

    void read_test() {
        if (is_unary_operator(read_operand(Groups::none))) {
            read_operand(Groups::none);
            return;
        }
        in_.skip_blanks();
        if (!in_.at_word()) {
            if (accept_operator("<") || accept_operator(">")) read_operand(Groups::none);
        } else if (!in_.sees_word("]]")) {
            read_operand(read_binary_operator());
        }
    }

    /// Returns how to read the word after it.
    Groups read_binary_operator() {
        const std::size_t start = in_.position();
        const std::string_view text = read_operand(Groups::none);
        if (text == "=~") return Groups::regex;
        if (base::is_one_of(text, {"=", "==", "!="})) return Groups::extglob;
        if (base::is_one_of(text, {"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-nt", "-ot", "-ef"})) return Groups::none;
        in_.seek(start);
        in_.refuse_next("an operator or `]]`");
    }

    Reader& in_;
    Conditional result_;
};

}  // namespace

Conditional read_conditional(Reader& in) {
    return ConditionalReader{in}.read();
}

void refuse_ambiguous_negation(const Reader& in) {
    if (in.sees("!(") && in.context().may_enable_extglob()) {
        in.refuse("with extglob on, `!(` starts a pattern; to negate, write `! (`", in.position());
    }
}

}  // namespace stockade::parser::bash
