#include "parser/bash/words.hpp"

#include "parser/bash/escapes.hpp"
#include "parser/bash/expansions.hpp"

namespace stockade::parser::bash {
namespace {

constexpr std::string_view unclosed_quote = "this quote is never closed";

void read_single_quotes(Reader& in, Word& word) {
    const std::size_t end = in.rest().find('\'', 1);
    if (end == Reader::none) in.refuse(unclosed_quote, in.position());
    append_literal(word, in.take(end + 1).substr(1, end - 1), true);
}

void read_backslash(Reader& in, Word& word) {
    const std::size_t start = in.position();
    const std::string_view escape = in.take(2);
    // `bash -c` keeps a final backslash and `bash FILE` drops it, so the word that it ends has two readings.
    if (escape.size() == 1 && !word.parts.empty()) in.refuse("the code ends in a backslash", start);
    if (escape != "\\\n") append_literal(word, escape.substr(escape.size() - 1), true);
}

/// Reads up to a double quote or, in a document, to the end.
void read_quoted_text(Reader& in, Word& word, Place place) {
    const char stop = place == Place::document ? '\0' : '"';
    for (char c = in.peek(); c != stop && c != '\0'; c = in.peek()) {
        if (c == '$') {
            read_dollar(in, word, place);
        } else if (c == '`') {
            read_backticks(in, word, place);
        } else if (c == '\\' && place == Place::quoted_default) {
            read_backslash(in, word);
        } else if (c == '\\') {
            read_quoted_backslash(in, word, place == Place::document ? "$`\\" : "$`\\\"");
        } else {
            const auto is_text = [stop](char next) {
                return next != stop && next != '$' && next != '`' && next != '\\' && next != '\0';
            };
            append_literal(word, in.take_while(is_text), true);
        }
    }
}

/// The parentheses of a pattern or a regular expression, in which blanks and operators are text.
void read_group(Reader& in, Word& word) {
    const std::size_t start = in.position();
    std::size_t depth = 0;
    do {
        in.skip_continuations();
        const char c = in.peek();
        if (c == '\0') in.refuse("this parenthesis is never closed", start);
        if (in.sees("<(") || in.sees(">(")) {
            read_process_substitution(in, word);
            continue;
        }
        if (c == '(') ++depth;
        if (c == ')') --depth;
        read_unquoted_part(in, word, Place::operand);
    } while (depth > 0);
    require_plain_close(in, start, in.position() - 1, "()");
}

bool opens_group(const Reader& in, const Word& word, Groups groups) {
    if (groups == Groups::regex) return true;
    if (groups == Groups::none || word.parts.empty() || word.parts.back().quoted) return false;
    // After a syntax error in an array, bash does not stop: it goes on with the next line, even one inside quotes.
    if (groups == Groups::optional_extglob && in.context().open_arrays > 0) return false;
    const auto* literal = std::get_if<Literal>(&word.parts.back().node);
    return literal != nullptr && ends_in_extglob_operator(literal->text);
}

}  // namespace

void append_literal(Word& word, std::string_view text, bool quoted) {
    if (!word.parts.empty() && word.parts.back().quoted == quoted) {
        if (auto* literal = std::get_if<Literal>(&word.parts.back().node)) {
            literal->text += text;
            return;
        }
    }
    Part& part = word.parts.emplace_back();
    std::get<Literal>(part.node).text = text;
    part.quoted = quoted;
}

std::string_view plain_text(const Word& word) {
    if (word.parts.size() != 1 || word.parts.front().quoted) return {};
    const auto* literal = std::get_if<Literal>(&word.parts.front().node);
    return literal != nullptr ? std::string_view{literal->text} : std::string_view{};
}

bool ends_in_extglob_operator(std::string_view text) {
    return !text.empty() && is_any(text.back(), "@?*+!");
}

void read_quoted_backslash(Reader& in, Word& word, std::string_view escapable) {
    const std::string_view escape = in.take(2);
    if (escape == "\\\n") return;
    append_literal(word, is_any(escape.back(), escapable) ? escape.substr(escape.size() - 1) : escape, true);
}

void read_double_quotes(Reader& in, Word& word, Place inside) {
    const std::size_t start = in.position();
    in.take();
    if (in.sees("\"")) append_literal(word, "", true);
    read_quoted_text(in, word, inside);
    if (in.take().empty()) in.refuse(unclosed_quote, start);
}

void read_ansi_c_string(Reader& in, Word& word, Place place) {
    const std::size_t start = in.position();
    in.take(2);
    while (in.peek() != '\'') {
        if (in.take(in.peek() == '\\' ? 2 : 1).empty()) in.refuse(unclosed_quote, start);
    }
    const std::string_view written = in.text_from(start + 2);
    in.take();
    const std::string text = decode_escapes(written, Escapes::ansi_c);

    // Inside an expansion, bash may paste either form into the text around it and read the result again.
    constexpr std::string_view syntax = "$`\"'\\}()\x01";
    if (place != Place::word &&
        (text.find_first_of(syntax) != Reader::none || written.find_first_of("$`\"'}()") != Reader::none)) {
        in.refuse("bash may read this $'...' twice, as it is inside an expansion", start);
    }
    append_literal(word, std::string_view{text}.substr(0, text.find('\0')), true);
    in.note(Feature::ansi_c_string, start);
    in.note_bashism(start);
}

void read_unquoted_part(Reader& in, Word& word, Place place) {
    const Place inside_quotes = place == Place::word ? Place::double_quotes : Place::quoted_operand;
    switch (in.peek()) {
        case '\\': return read_backslash(in, word);
        case '\'': return read_single_quotes(in, word);
        case '"': return read_double_quotes(in, word, inside_quotes);
        case '`': return read_backticks(in, word, place);
        case '$': break;
        default: return append_literal(word, in.take(), false);
    }
    if (in.peek(1) == '\'') return read_ansi_c_string(in, word, place);
    if (in.peek(1) != '"') return read_dollar(in, word, place);
    in.take();
    in.note_bashism(in.position() - 1);
    read_double_quotes(in, word, inside_quotes);
}

Word read_word(Reader& in, Groups groups) {
    Word word;
    const std::size_t start = in.position();
    std::size_t end = start;
    for (;; end = in.position()) {
        in.skip_continuations();
        const char c = in.peek();
        if (is_plain(c)) {
            append_literal(word, in.take_while([](char next) { return is_plain(next); }), false);
        } else if (!is_metachar(c) || (c == '|' && groups == Groups::regex)) {
            read_unquoted_part(in, word, Place::word);
        } else if (c == '(' && opens_group(in, word, groups)) {
            read_group(in, word);
            if (groups != Groups::regex) in.note(Feature::extglob, start);
        } else if (in.at_word()) {
            read_process_substitution(in, word);
        } else {
            break;
        }
    }
    in.seek(end);
    word.span = in.span_from(start);
    return word;
}

Word expect_word(Reader& in, Groups groups) {
    in.skip_blanks();
    Word word = read_word(in, groups);
    if (word.parts.empty()) in.refuse_next("a word");
    return word;
}

Word read_document(Reader& in) {
    Word word;
    const std::size_t start = in.position();
    read_quoted_text(in, word, Place::document);
    if (word.parts.empty()) append_literal(word, "", true);
    word.span = in.span_from(start);
    return word;
}

}  // namespace stockade::parser::bash
