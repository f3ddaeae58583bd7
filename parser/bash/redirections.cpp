#include "parser/bash/redirections.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.hpp"
#include "parser/bash/words.hpp"

namespace stockade::parser::bash {
namespace {

using Operation = Redirection::Kind;

struct Operator {
    std::string_view text;
    Operation kind;
};

/// Longest first.
constexpr auto operators = std::to_array<Operator>({
    {"<<<", Operation::here_string},
    {"<<-", Operation::here_document},
    {"&>>", Operation::append_both},
    {"<<", Operation::here_document},
    {"&>", Operation::write_both},
    {">>", Operation::append},
    {">&", Operation::duplicate_output},
    {"<&", Operation::duplicate_input},
    {"<>", Operation::read_write},
    {">|", Operation::write},
    {">", Operation::write},
    {"<", Operation::read},
});

const Operator& take_operator(Reader& in) {
    for (const Operator& candidate : operators) {
        if (in.accept(candidate.text)) return candidate;
    }
    in.refuse_next("a redirection");
}

/// To bash, a number too large for an int is an ordinary word.
std::optional<int> descriptor_number(std::string_view text) {
    int number = 0;
    if (!base::is_number(text)) return std::nullopt;
    if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
    return number;
}

std::string_view descriptor_variable(std::string_view text) {
    if (text.size() < 3 || text.front() != '{' || text.back() != '}') return {};
    const std::string_view name = text.substr(1, text.size() - 2);
    return starts_name(name.front()) && std::all_of(name.begin(), name.end(), is_name_char) ? name : "";
}

/// `{name[...]}`, whose subscript bash would evaluate even if it is quoted.
bool is_array_descriptor(const Word& word) {
    const auto* first = std::get_if<Literal>(&word.parts.front().node);
    const auto* last = std::get_if<Literal>(&word.parts.back().node);
    return first != nullptr && last != nullptr && first->text.starts_with('{') && last->text.ends_with("]}");
}

HereDocument read_delimiter(Reader& in) {
    in.skip_blanks();
    const std::size_t start = in.position();
    const Word word = expect_word(in, Groups::none);
    HereDocument document;
    bool is_clear = in.text_from(start).find_first_of("$`\x7F") == Reader::none;
    for (const Part& part : word.parts) {
        const auto* literal = std::get_if<Literal>(&part.node);
        is_clear = is_clear && literal != nullptr;
        if (!is_clear) in.refuse("shells disagree on what ends a here-document with this delimiter", start);
        document.delimiter += literal->text;
        document.is_literal = document.is_literal || part.quoted;
    }
    document.depth = in.context().depth;
    return document;
}

Word read_target(Reader& in, Operation kind) {
    in.skip_blanks();
    const std::size_t start = in.position();
    // This dash is a token by itself: `>&-m` runs m.
    if ((kind == Operation::duplicate_input || kind == Operation::duplicate_output) && in.accept("-")) {
        Word dash{{}, in.span_from(start)};
        append_literal(dash, "-", false);
        return dash;
    }
    return expect_word(in, Groups::optional_extglob);
}

/// Appends a line without its newline. Unless the body is literal, continued lines are one line.
void take_line(Reader& in, Excerpt& body, const HereDocument& document) {
    for (bool is_continued = true; is_continued;) {
        const std::size_t origin = in.position();
        std::string_view line = in.take(in.rest().find('\n'));
        const std::size_t backslashes = line.size() - (line.find_last_not_of('\\') + 1);
        is_continued = !document.is_literal && backslashes % 2 == 1;
        if (is_continued && in.take().empty()) in.refuse("the code ends in a backslash", in.position() - 1);
        if (is_continued) line.remove_suffix(1);
        body.append(line, origin);
    }
}

void skip_tabs(Reader& in, const HereDocument& document) {
    for (;; in.take()) {
        if (!document.is_literal) in.skip_continuations();
        if (in.peek() != '\t') return;
    }
}

Excerpt take_body(Reader& in, const HereDocument& document, ScriptEnd script_end) {
    const std::string_view delimiter = document.delimiter;
    Excerpt body{in.position()};
    while (in.peek() != '\0') {
        const std::size_t start = in.position();
        const std::size_t offset = body.text().size();
        if (document.strips_tabs) skip_tabs(in, document);
        take_line(in, body, document);
        const std::string_view line = std::string_view{body.text()}.substr(offset);
        if (line == delimiter) {
            body.truncate(offset);
            in.take();
            break;
        }
        // Inside a substitution, some versions of bash end the body at `EOF)` and even at `EOF; m)`.
        if (script_end == ScriptEnd::parenthesis && line.starts_with(delimiter) &&
            line.find(')', delimiter.size()) != Reader::none) {
            in.refuse("this line may end the here-document; put its delimiter on a line of its own", start);
        }
        body.append("\n", in.position());
        in.take();
    }
    return body;
}

}  // namespace

bool at_redirection(const Reader& in) {
    return in.sees("&>") || ((in.sees("<") || in.sees(">")) && !in.at_word());
}

bool is_descriptor(const Reader& in, const Word& word) {
    if (!in.sees("<") && !in.sees(">")) return false;
    if (is_array_descriptor(word)) refuse("an array element as a file descriptor is not supported", word.span);
    const std::string_view text = plain_text(word);
    return descriptor_number(text) || !descriptor_variable(text).empty();
}

ScannedRedirection read_redirection(Reader& in, const Word* descriptor) {
    ScannedRedirection scanned;
    Redirection& redirection = scanned.redirection;
    const std::size_t start = in.position();
    const Operator& found = take_operator(in);
    redirection.kind = found.kind;
    if (found.text.front() == '&') in.note_bashism(start);

    Feature feature = found.kind == Operation::here_string ? Feature::here_string : Feature::redirection;
    if (found.kind == Operation::here_document) {
        feature = Feature::heredoc;
        scanned.here_document = read_delimiter(in);
        scanned.here_document->strips_tabs = found.text == "<<-";
        if (found.text == "<<-" && scanned.here_document->delimiter.starts_with('\t')) {
            in.refuse("shells disagree on what ends a here-document with this delimiter", start);
        }
    } else {
        redirection.target = read_target(in, found.kind);
    }

    redirection.span = in.span_from(start);
    if (descriptor != nullptr) {
        redirection.descriptor = descriptor_number(plain_text(*descriptor));
        redirection.descriptor_variable = descriptor_variable(plain_text(*descriptor));
        redirection.span.start = descriptor->span.start;
    }
    in.context().note(feature, redirection.span);
    return scanned;
}

Word read_here_document(Reader& in, const HereDocument& document, ScriptEnd script_end) {
    const Excerpt body = take_body(in, document, script_end);
    Reader inner{in, body};
    if (document.is_literal) {
        Word word{{}, inner.span(0, body.text().size())};
        append_literal(word, body.text(), true);
        return word;
    }
    // The body nests where its operator is, which may be inside commands that have ended since.
    const int depth = std::exchange(in.context().depth, document.depth);
    Word word = read_document(inner);
    in.context().depth = depth;
    return word;
}

}  // namespace stockade::parser::bash
