#include "parser/bash/expansions.hpp"

#include <array>

#include "parser/bash/operands.hpp"
#include "parser/bash/scanner.hpp"

namespace stockade::parser::bash {
namespace {

constexpr std::string_view special_parameters = "@*#?-$!";

/// Longest first.
constexpr auto operations = std::to_array<std::string_view>({
    ":-", ":=", ":?", ":+", "##", "%%", "//", "/#", "/%", "^^", ",,", "~~",
    "-",  "=",  "?",  "+",  "#",  "%",  "/",  "^",  ",",  "~",  ":",  "@",
});

bool is_enclosed(Place place) {
    return place == Place::operand || place == Place::quoted_operand || place == Place::quoted_default;
}

/// Counts one level of nesting while it lives.
class Level {
public:
    explicit Level(const Reader& in) : context_{in.context()} {
        context_.enter(in.span(in.position(), in.position() + 1));
    }
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level() { context_.leave(); }

private:
    Context& context_;
};

/// `${#x}` is a length and `${#-x}` is `$#` with a default; likewise for `!`.
Parameter::Prefix read_prefix(Reader& in) {
    const char next = in.peek(1);
    if (in.peek() == '#' && (is_name_char(next) || (is_any(next, special_parameters) && in.peek(2) == '}'))) {
        in.take();
        return Parameter::Prefix::length;
    }
    if (in.peek() == '!' && (is_name_char(next) || is_any(next, "#?@*"))) {
        in.take();
        return Parameter::Prefix::indirect;
    }
    return Parameter::Prefix::none;
}

std::string read_parameter_name(Reader& in) {
    if (is_digit(in.peek())) return std::string{in.take_while(is_digit)};
    if (is_any(in.peek(), special_parameters)) return std::string{in.take()};
    return starts_name(in.peek()) ? in.take_name() : "";
}

void read_replacement(Reader& in, Parameter& parameter) {
    parameter.operands.push_back(read_search_pattern(in, parameter.operation));
    in.accept("/");
    parameter.operands.push_back(read_operand(in));
}

void read_operands(Reader& in, Parameter& parameter, Place place) {
    const std::string_view operation = parameter.operation;
    if (operation == ":") {
        // The colon of `a ? b : c` does not end the offset.
        parameter.operands.push_back(read_expression(in, '?', ':'));
        if (in.accept(":")) parameter.operands.push_back(read_expression(in, '?', ':'));
    } else if (operation.front() == '/') {
        read_replacement(in, parameter);
    } else if (is_quoted(place) && is_any(operation.back(), "-=+")) {
        parameter.operands.push_back(read_quoted_default(in));
    } else {
        parameter.operands.push_back(read_operand(in));
    }
}

void read_operation(Reader& in, Parameter& parameter, Place place) {
    if (parameter.prefix == Parameter::Prefix::length || in.sees("}")) return;
    if (parameter.prefix == Parameter::Prefix::indirect && !parameter.subscript && (in.sees("*}") || in.sees("@}"))) {
        if (!in.accept("*")) in.accept("@");
        parameter.operation = "*";
        return;
    }
    for (const std::string_view operation : operations) {
        if (!in.accept(operation)) continue;
        parameter.operation = operation;
        return read_operands(in, parameter, place);
    }
}

/// In `$$(` and `$${`, bash's parser sees `$$` and its expander, when it looks for the end of a quote, a substitution.
void refuse_ambiguous_dollar(const Reader& in, const Parameter& parameter, std::size_t start) {
    if (parameter.name == "$" && (in.sees("(") || in.sees("{"))) {
        in.refuse("bash can read this `$$` in two ways", start);
    }
}

Parameter read_braced_parameter(Reader& in, Place place) {
    const Level level{in};
    const std::size_t start = in.position();
    in.take(2);
    Parameter parameter;
    parameter.prefix = read_prefix(in);
    parameter.name = read_parameter_name(in);
    if (!parameter.name.empty()) {
        if (starts_name(parameter.name.front()) && in.peek() == '[') parameter.subscript = read_subscript(in);
        read_operation(in, parameter, place);
        if (in.accept("}")) return parameter;
    }
    in.refuse(in.peek() == '\0' ? "this `${` is never closed" : "this is not a parameter expansion that bash accepts",
              start);
}

Parameter read_bare_parameter(Reader& in, Place place) {
    const std::size_t start = in.position();
    in.take();
    Parameter parameter;
    parameter.name = starts_name(in.peek()) ? in.take_name() : std::string{in.take()};
    if (place != Place::document && place != Place::word) refuse_ambiguous_dollar(in, parameter, start);
    return parameter;
}

/// From the parenthesis of `$(`, `<(` or `>(`.
Script read_parenthesized_script(Reader& in) {
    const Level level{in};
    in.accept("(");
    const std::size_t open = in.position() - 1;
    const bool is_counted = in.sees("(");
    Script body = scan_substitution(in);
    if (is_counted) require_plain_close(in, open, in.position() - 1, "()");
    return body;
}

void read_lone_dollar(Reader& in, Word& word, Place place) {
    const std::size_t start = in.position();
    in.take();
    if (in.rest().starts_with("\\\n")) in.refuse("a line is continued right after this `$`", start);
    if (place == Place::quoted_default && is_any(in.peek(), "\"\\")) {
        in.refuse("bash may read this `$` twice, and then expand it", start);
    }
    append_literal(word, "$", is_quoted(place));
}

/// The text between backticks, less the one level of backslashes that bash removes before it parses it.
Excerpt take_backticked_text(Reader& in, Place place) {
    const std::size_t start = in.position();
    in.take();
    Excerpt text{in.position()};
    while (in.peek() != '`') {
        if (in.peek() == '\0') in.refuse("this backtick is never closed", start);
        const char escaped = in.peek() == '\\' ? in.peek(1) : '\0';
        if (escaped == '\n') {
            in.take(2);
            continue;
        }
        if (escaped == '"' && is_enclosed(place)) {
            in.refuse("bash can read `\\\"` in two ways in backticks inside an expansion", in.position());
        }
        if (is_any(escaped, "$`\\") || (escaped == '"' && place == Place::double_quotes)) in.take();
        const std::size_t origin = in.position();
        text.append(in.take(), origin);
    }
    in.take();
    return text;
}

}  // namespace

void require_plain_close(const Reader& in, std::size_t open, std::size_t close, std::string_view brackets) {
    if (in.find_close(open + 1, brackets.front(), brackets.back()) != close) {
        in.refuse("bash may end this at another bracket than it seems to", open);
    }
}

Word read_arithmetic(Reader& in) {
    const Level level{in};
    const std::size_t start = in.position();
    in.accept("((");
    const std::size_t open = in.position() - 1;
    Word expression = read_expression(in, '(', ')');
    if (!in.rest().starts_with("))")) {
        in.refuse("this `((` is not closed by `))`; for nested subshells, write `( (`", start);
    }
    require_plain_close(in, open, in.position(), "()");
    in.take(2);
    in.note(Feature::arithmetic, start);
    return expression;
}

Word read_subscript(Reader& in) {
    const Level level{in};
    const std::size_t start = in.position();
    in.take();
    Word subscript = read_expression(in, '[', ']');
    if (in.peek() != ']') in.refuse("this `[` is never closed", start);
    require_plain_close(in, start, in.position(), "[]");
    in.take();
    return subscript;
}

void read_dollar(Reader& in, Word& word, Place place) {
    const std::size_t start = in.position();
    const bool quoted = is_quoted(place);
    const char next = in.peek(1);
    if (next == '(') {
        in.take();
        if (in.sees("((")) {
            if (in.peek(1) != '(') in.refuse("a line is continued inside this `$((`", start);
            word.parts.push_back({Arithmetic{read_arithmetic(in)}, quoted});
            in.note(Feature::arithmetic, start);
        } else {
            word.parts.push_back({CommandSubstitution{read_parenthesized_script(in)}, quoted});
            in.note(Feature::command_substitution, start);
        }
    } else if (next == '[') {
        in.take();
        word.parts.push_back({Arithmetic{read_subscript(in)}, quoted});
        in.note(Feature::arithmetic, start);
        in.note_bashism(start);
    } else if (next == '{' || is_name_char(next) || is_any(next, special_parameters)) {
        word.parts.push_back({next == '{' ? read_braced_parameter(in, place) : read_bare_parameter(in, place), quoted});
        in.note(Feature::parameter, start);
    } else {
        read_lone_dollar(in, word, place);
    }
}

void read_backticks(Reader& in, Word& word, Place place) {
    const Level level{in};
    const std::size_t start = in.position();
    const Excerpt text = take_backticked_text(in, place);
    Reader inner{in, text};
    word.parts.push_back({CommandSubstitution{scan_script(inner)}, is_quoted(place)});
    in.note(Feature::command_substitution, start);
}

void read_process_substitution(Reader& in, Word& word) {
    const std::size_t start = in.position();
    const bool is_output = in.take() == ">";
    word.parts.push_back({ProcessSubstitution{read_parenthesized_script(in), is_output}, false});
    in.note(Feature::process_substitution, start);
}

}  // namespace stockade::parser::bash
