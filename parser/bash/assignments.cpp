#include "parser/bash/assignments.hpp"

#include "parser/bash/expansions.hpp"

namespace stockade::parser::bash {
namespace {

/// At a `[`: whether `[...]=` or `[...]+=` follows. It only looks, as reading twice would take exponential time.
bool assigns_to_subscript(Reader& in, Subscripts subscripts) {
    const std::size_t open = in.position();
    const std::size_t close = in.find_close(open + 1, '[', ']');
    if (close == Reader::none) in.refuse("this `[` is never closed", open);
    in.seek(close + 1);
    const bool assigns = in.sees("=") || in.sees("+=");
    if ((!assigns || subscripts == Subscripts::end_at_blanks) &&
        in.text_from(open).find_first_of(" \t\n;&|<>()") != Reader::none) {
        in.refuse("bash may or may not read these brackets as one word", open);
    }
    in.seek(open);
    return assigns;
}

ArrayElement read_element(Reader& in) {
    ArrayElement element;
    const std::size_t start = in.position();
    if (in.peek() == '[' && assigns_to_subscript(in, Subscripts::may_hold_blanks)) {
        element.subscript = read_subscript(in);
        if (!in.accept("=")) in.refuse("`+=` inside an array is not supported", start);
    }
    element.value = read_word(in, Groups::none);
    return element;
}

/// From after the opening parenthesis.
std::vector<ArrayElement> read_array(Reader& in, std::size_t start) {
    std::vector<ArrayElement> elements;
    ++in.context().open_arrays;
    for (in.skip_blanks(); !in.accept(")"); in.skip_blanks()) {
        if (in.accept("\n")) continue;
        if (!in.at_word()) in.refuse_next("`)`");
        elements.push_back(read_element(in));
    }
    --in.context().open_arrays;
    if (in.at_word()) in.refuse("text follows the `)` of this array", start);
    in.note(Feature::array, start);
    return elements;
}

}  // namespace

std::optional<Assignment> read_assignment(Reader& in, Subscripts subscripts) {
    if (!starts_name(in.peek())) return std::nullopt;
    const std::size_t start = in.position();
    std::string name = in.take_name();
    in.skip_continuations();
    const bool has_subscript = in.peek() == '[';
    if (has_subscript ? !assigns_to_subscript(in, subscripts) : !in.sees("=") && !in.sees("+=")) {
        in.seek(start);
        return std::nullopt;
    }

    Assignment assignment;
    assignment.name = std::move(name);
    if (has_subscript) {
        assignment.subscript = read_subscript(in);
        in.note(Feature::array, start);
        in.note_bashism(start);
    }
    assignment.appends = in.accept("+");
    in.accept("=");
    if (in.accept("(")) {
        assignment.array = read_array(in, start);
    } else {
        assignment.value = read_word(in, Groups::optional_extglob);
    }
    assignment.span = in.span_from(start);
    in.note(Feature::assignment, start);
    return assignment;
}

}  // namespace stockade::parser::bash
