#include "parser/bash/operands.hpp"

#include "parser/bash/expansions.hpp"

namespace stockade::parser::bash {
namespace {

/// Bash expands some of this text twice, so that `"${u:-"$"(m)}"` and `b=([\$(m)]=1)` run m. `sigils` are the
/// characters that start a substitution here when a parenthesis follows.
void refuse_hidden_substitution(const Word& word, std::string_view sigils) {
    char previous = '\0';
    for (const Part& part : word.parts) {
        const auto* literal = std::get_if<Literal>(&part.node);
        if (literal == nullptr) continue;
        for (const char c : literal->text) {
            if (c == '`' || (c == '(' && is_any(previous, sigils))) {
                refuse("bash may read this text twice, and then run a command in it", word.span);
            }
            if (!is_any(c, "'\"\\\n")) previous = c;
        }
    }
}

/// Single quotes that hide brackets from bash's parser, though what is between them is still expanded.
class WeakQuotes {
public:
    [[nodiscard]] bool is_open() const { return end_ != Reader::none; }

    /// Call at each single quote.
    void toggle(const Reader& in) {
        if (is_open()) {
            end_ = Reader::none;
            return;
        }
        const std::size_t distance = in.rest().find('\'', 1);
        if (distance == Reader::none) in.refuse("this quote is never closed", in.position());
        start_ = in.position();
        end_ = start_ + distance;
    }

    /// Call before each part: the parser and the expander must agree on where the quotes end.
    void check(const Reader& in) const {
        if (is_open() && (in.position() > end_ || is_any(in.peek(), "\"}"))) {
            in.refuse("shells disagree on what these single quotes enclose", start_);
        }
    }

private:
    std::size_t start_ = 0;
    std::size_t end_ = Reader::none;
};

/// Reads an expansion or double-quoted text, if one starts here.
bool read_expanded_part(Reader& in, Word& word, Place place) {
    const char c = in.peek();
    if (c == '$' && in.peek(1) == '\'') {
        read_ansi_c_string(in, word, place);
    } else if (c == '$') {
        read_dollar(in, word, place);
    } else if (c == '`') {
        read_backticks(in, word, place);
    } else if (c == '"') {
        read_double_quotes(in, word, place);
    } else {
        return false;
    }
    return true;
}

Word finish_operand(Reader& in, Word word, std::size_t start, char separator) {
    for (char c = in.peek(); c != '}' && c != separator && c != '\0'; c = in.peek()) {
        read_unquoted_part(in, word, Place::operand);
    }
    word.span = in.span_from(start);
    refuse_hidden_substitution(word, "$<>");
    return word;
}

}  // namespace

Word read_operand(Reader& in) {
    return finish_operand(in, {}, in.position(), '}');
}

Word read_search_pattern(Reader& in, std::string_view operation) {
    Word word;
    const std::size_t start = in.position();
    // In `${x///}` the third slash is the pattern.
    if (operation == "//" && in.accept("/")) append_literal(word, "/", false);
    return finish_operand(in, std::move(word), start, '/');
}

Word read_quoted_default(Reader& in) {
    Word word;
    const std::size_t start = in.position();
    for (WeakQuotes quotes;;) {
        quotes.check(in);
        const char c = in.peek();
        if (c == '}' || c == '\0') break;
        if (c == '\'') quotes.toggle(in);
        if (c == '\\') {
            read_quoted_backslash(in, word, "$`\\\"}");
        } else if (!read_expanded_part(in, word, Place::quoted_default)) {
            append_literal(word, in.take(), true);
        }
    }
    word.span = in.span_from(start);
    refuse_hidden_substitution(word, "$<>");
    return word;
}

Word read_expression(Reader& in, char open, char close) {
    Word word;
    const std::size_t start = in.position();
    std::size_t depth = 0;
    char previous = '\0';
    for (WeakQuotes quotes;;) {
        in.skip_continuations();
        quotes.check(in);
        const char c = in.peek();
        if (!quotes.is_open()) {
            if (c == '}' || c == '\0' || (c == close && depth == 0)) break;
            if (c == open) {
                ++depth;
                // Bash evaluates brackets by recursion, and crashes on too many.
                in.context().enter(in.span_from(start));
            } else if (c == close) {
                --depth;
                in.context().leave();
            }
            // When it expands `$((`, bash looks for the end again, and this time skips comments.
            if (c == '#' && is_any(previous, " \t\n")) in.refuse("arithmetic cannot hold a comment", in.position());
        }
        if (c == '\'') {
            quotes.toggle(in);
            in.take();
        } else if (c == '\\') {
            append_literal(word, in.take(2).substr(1), true);
        } else if (!read_expanded_part(in, word, Place::quoted_operand)) {
            append_literal(word, in.take(), quotes.is_open());
        }
        previous = in.text_from(in.position() - 1).front();
    }
    word.span = in.span_from(start);
    refuse_hidden_substitution(word, open == '(' ? "$" : "$<>");
    return word;
}

}  // namespace stockade::parser::bash
