#include "parser/bash/reader.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace stockade::parser::bash {

void Excerpt::append(std::string_view bytes, std::size_t origin) {
    if (bytes.empty()) return;
    if (runs_.back().origin + (text_.size() - runs_.back().offset) != origin) {
        runs_.push_back({static_cast<std::uint32_t>(text_.size()), static_cast<std::uint32_t>(origin)});
    }
    text_ += bytes;
}

void Excerpt::truncate(std::size_t size) {
    text_.resize(size);
    while (runs_.back().offset > size) runs_.pop_back();
}

std::size_t Excerpt::origin(std::size_t offset) const {
    const auto after =
        std::partition_point(runs_.begin(), runs_.end(), [offset](const Run& run) { return run.offset <= offset; });
    const Run& run = *(after - 1);
    return run.origin + (offset - run.offset);
}

bool Reader::accept(std::string_view token) {
    const std::size_t end = end_of(token);
    if (end != none) position_ = end;
    return end != none;
}

bool Reader::sees_word(std::string_view word) const {
    const std::size_t end = end_of(word);
    return end != none && !word_at(end);
}

bool Reader::word_at(std::size_t offset) const {
    offset = after_continuations(offset);
    const char c = at(offset);
    return !is_metachar(c) || ((c == '<' || c == '>') && at(after_continuations(offset + 1)) == '(');
}

std::string Reader::take_name() {
    std::string name;
    while (is_name_char(at(after_continuations(position_)))) {
        skip_continuations();
        name += take_while(is_name_char);
    }
    return name;
}

void Reader::skip_blanks() {
    skip_continuations();
    while (peek() == ' ' || peek() == '\t') position_ = after_continuations(position_ + 1);
    if (peek() == '#') position_ = std::min(text_.find('\n', position_), text_.size());
}

std::size_t Reader::find_close(std::size_t from, char open, char close) const {
    std::size_t depth = 0;
    char quote = '\0';
    bool has_escapes = true;
    for (std::size_t offset = from; offset < text_.size(); ++offset) {
        const char c = text_[offset];
        if ((c == '\\' && has_escapes) || (quote == '\0' && c == '$' && at(offset + 1) == '$')) {
            ++offset;
        } else if (quote != '\0') {
            if (c != quote) continue;
            quote = '\0';
            has_escapes = true;
        } else if (c == '$' && at(offset + 1) == '\'') {
            quote = text_[++offset];
        } else if (is_any(c, "'\"`")) {
            quote = c;
            has_escapes = c != '\'';
        } else if (c == open) {
            ++depth;
        } else if (c == close && depth-- == 0) {
            return offset;
        }
    }
    return none;
}

std::uint32_t Reader::source_offset(std::size_t offset) const {
    const Reader* reader = this;
    for (; reader->parent_ != nullptr; reader = reader->parent_) offset = reader->excerpt_->origin(offset);
    return static_cast<std::uint32_t>(std::min(offset, context_.source.size()));
}

Span Reader::span(std::size_t start, std::size_t end) const {
    const std::uint32_t first = source_offset(start);
    if (end <= start) return {first, first};
    return {first, std::min(source_offset(end - 1) + 1, static_cast<std::uint32_t>(context_.source.size()))};
}

void Reader::note_bashism(std::size_t start) const {
    const Span here = span_from(start);
    if (!context_.bashism || here.start < context_.bashism->start) context_.bashism = here;
}

void Reader::refuse(std::string_view reason, std::size_t start) const {
    // The first line is enough to show where it is.
    const std::size_t end = std::min(std::max(position_, start + 1), text_.find('\n', start + 1));
    bash::refuse(std::string{reason}, span(start, end));
}

void Reader::refuse_next(std::string_view expected) const {
    constexpr std::size_t longest_shown = 24;
    std::size_t size = 1;
    while (size < longest_shown && !is_metachar(peek()) && !is_metachar(peek(size))) ++size;
    if (is_any(peek(), ";&|<>") && peek(1) == peek()) size = 2;

    std::string reason = "syntax error: unexpected ";
    if (peek() == '\0') {
        reason += "end of the code";
    } else if (peek() == '\n') {
        reason += "end of the line";
    } else {
        reason += '`' + base::printable(rest().substr(0, size)) + '`';
    }
    if (!expected.empty()) reason.append(", expected ").append(expected);
    bash::refuse(std::move(reason), span(position_, position_ + size));
}

}  // namespace stockade::parser::bash
