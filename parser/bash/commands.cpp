#include "parser/bash/commands.hpp"

#include "base/text.hpp"
#include "parser/bash/assignments.hpp"
#include "parser/bash/expansions.hpp"

namespace stockade::parser::bash {
namespace {

bool is_declaration(const SimpleCommand& command) {
    const std::string_view name = plain_text(std::get<Word>(command.arguments.front()));
    return base::is_one_of(name, {"declare", "typeset", "local", "export", "readonly"});
}

}  // namespace

void CommandReader::read_simple_command(std::size_t draft) {
    Command& command = drafts_[draft].command;
    auto& simple = std::get<SimpleCommand>(command.node);
    const std::size_t start = in_.position();
    std::size_t end = start;
    for (bool takes_assignments = true;; end = in_.position()) {
        in_.skip_blanks();
        if (!in_.at_word()) {
            if (!at_redirection(in_)) break;
            add_redirection(draft, nullptr);
        } else if (auto assignment = takes_assignments ? try_assignment(command) : std::nullopt) {
            if (simple.arguments.empty()) {
                simple.assignments.push_back(std::move(*assignment));
            } else {
                simple.arguments.emplace_back(std::move(*assignment));
            }
        } else {
            // After a command's first word, `(` starts a function's definition.
            Word word = read_word(in_, simple.arguments.empty() ? Groups::none : Groups::optional_extglob);
            if (is_descriptor(in_, word)) {
                add_redirection(draft, &word);
                continue;
            }
            simple.arguments.emplace_back(std::move(word));
            if (simple.arguments.size() == 1) takes_assignments = is_declaration(simple);
        }
    }
    in_.seek(end);
    command.span = in_.span_from(start);
}

std::optional<Assignment> CommandReader::try_assignment(const Command& command) {
    const std::size_t start = in_.position();
    const bool is_leading = std::get<SimpleCommand>(command.node).arguments.empty() && command.redirections.empty();
    auto assignment = read_assignment(in_, is_leading ? Subscripts::may_hold_blanks : Subscripts::end_at_blanks);
    if (assignment && assignment->array) refuse_lines_before_here_document(start);
    return assignment;
}

void CommandReader::read_trailing_redirection(std::size_t draft) {
    const std::size_t start = in_.position();
    if (at_redirection(in_)) {
        add_redirection(draft, nullptr);
    } else if (const Word word = expect_word(in_, Groups::none); is_descriptor(in_, word)) {
        add_redirection(draft, &word);
    } else {
        in_.seek(start);
        in_.refuse_next();
    }
    Command& command = drafts_[draft].command;
    command.span.end = command.redirections.back().span.end;
}

void CommandReader::add_redirection(std::size_t draft, const Word* descriptor) {
    ScannedRedirection scanned = read_redirection(in_, descriptor);
    std::vector<Redirection>& redirections = drafts_[draft].command.redirections;
    if (scanned.here_document) open_.push_back({std::move(*scanned.here_document), draft, redirections.size()});
    redirections.push_back(std::move(scanned.redirection));
}

void CommandReader::read_loop_header(Command& command, bool is_select) {
    in_.skip_blanks();
    const std::size_t start = in_.position();
    if (!is_select && in_.sees("((")) {
        command.node = ArithmeticFor{read_arithmetic(in_), {}};
        in_.skip_blanks();
        in_.accept(";");
    } else {
        std::string variable{plain_text(expect_word(in_, Groups::none))};
        if (variable.empty()) in_.refuse("a loop's variable must be a plain name", start);
        command.node = For{is_select, std::move(variable), read_loop_words(), {}};
    }
    skip_lines();
}

std::optional<std::vector<Word>> CommandReader::read_loop_words() {
    in_.skip_blanks();
    if (in_.accept(";")) return std::nullopt;
    skip_lines();
    if (!in_.accept_word("in")) return std::nullopt;
    std::vector<Word> words;
    for (in_.skip_blanks(); in_.at_word(); in_.skip_blanks()) words.push_back(read_word(in_, Groups::optional_extglob));
    if (!in_.accept(";") && in_.peek() != '\n') in_.refuse_next("`;` or a new line");
    return words;
}

Case CommandReader::read_case_header() {
    Case command{expect_word(in_, Groups::optional_extglob), {}};
    skip_lines();
    if (!in_.accept_word("in")) in_.refuse_next("`in`");
    return command;
}

std::vector<Word> CommandReader::read_patterns() {
    std::vector<Word> patterns;
    in_.accept("(");
    do {
        patterns.push_back(expect_word(in_, Groups::optional_extglob));
        in_.skip_blanks();
    } while (in_.accept("|"));
    if (!in_.accept(")")) in_.refuse_next("`)`");
    return patterns;
}

void CommandReader::read_newline() {
    in_.take();
    read_here_documents();
}

void CommandReader::skip_lines() {
    for (in_.skip_blanks(); in_.peek() == '\n'; in_.skip_blanks()) read_newline();
}

void CommandReader::read_here_documents() {
    for (const OpenDocument& open : open_) {
        drafts_[open.draft].command.redirections[open.redirection].target =
            read_here_document(in_, open.document, end_);
    }
    open_.clear();
}

void CommandReader::refuse_lines_before_here_document(std::size_t start) const {
    if (has_open_here_documents() && base::contains(in_.text_from(start), "\n")) {
        in_.refuse("a here-document's body would start inside this", start);
    }
}

}  // namespace stockade::parser::bash
