#pragma once

#include <cstddef>
#include <vector>

#include "parser/bash/redirections.hpp"
#include "parser/bash/skeleton.hpp"

namespace stockade::parser::bash {

/// Reads the parts of commands that are made of words, and keeps track of the here-documents that they open.
class CommandReader {
public:
    CommandReader(Reader& in, std::vector<Draft>& drafts, ScriptEnd end) : in_{in}, drafts_{drafts}, end_{end} {}

    /// Each fills in the draft with the given index.
    void read_simple_command(std::size_t draft);
    void read_trailing_redirection(std::size_t draft);

    /// Each starts after its keyword. A loop's header ends before `do` or `{`, and a case's after `in`.
    void read_loop_header(Command& command, bool is_select);
    Case read_case_header();

    /// `(a | b)`, with or without the first parenthesis.
    std::vector<Word> read_patterns();

    /// Starts at a newline, and also reads the here-documents that follow it.
    void read_newline();
    void skip_lines();

    /// Reads the bodies of the open here-documents.
    void read_here_documents();
    [[nodiscard]] bool has_open_here_documents() const { return !open_.empty(); }

    /// Refuses if the syntax from `start` to here spans lines while a here-document is open.
    void refuse_lines_before_here_document(std::size_t start) const;

private:
    struct OpenDocument {
        HereDocument document;
        std::size_t draft = 0;
        std::size_t redirection = 0;
    };

    void add_redirection(std::size_t draft, const Word* descriptor);
    std::optional<Assignment> try_assignment(const Command& command);
    std::optional<std::vector<Word>> read_loop_words();

    Reader& in_;
    std::vector<Draft>& drafts_;
    ScriptEnd end_;
    std::vector<OpenDocument> open_;
};

}  // namespace stockade::parser::bash
