#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "parser/bash/context.hpp"

namespace stockade::parser::bash {

constexpr bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

constexpr bool starts_name(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

constexpr bool is_name_char(char c) {
    return starts_name(c) || is_digit(c);
}

constexpr bool is_any(char c, std::string_view set) {
    for (const char member : set) {
        if (c == member) return true;
    }
    return false;
}

/// A character that ends an unquoted word, or the NUL that stands for the end of the text.
constexpr bool is_metachar(char c) {
    return c == ' ' || c == '\t' || c == '\n' || c == ';' || c == '&' || c == '|' || c == '<' || c == '>' || c == '(' ||
           c == ')' || c == '\0';
}

/// A character that stands for itself in an unquoted word.
constexpr bool is_plain(char c) {
    return !is_metachar(c) && c != '\\' && c != '\'' && c != '"' && c != '$' && c != '`';
}

/// Text that bash edits before it reads it (backticks, here-documents), with where each byte came from.
class Excerpt {
public:
    explicit Excerpt(std::size_t origin) : runs_{{0, static_cast<std::uint32_t>(origin)}} {}

    void append(std::string_view bytes, std::size_t origin);
    void truncate(std::size_t size);

    [[nodiscard]] const std::string& text() const { return text_; }
    [[nodiscard]] std::size_t origin(std::size_t offset) const;

private:
    struct Run {
        std::uint32_t offset;
        std::uint32_t origin;
    };

    std::string text_;
    std::vector<Run> runs_;
};

/// A position in text that holds no NUL. A "continuation" is a backslash and a newline, which bash removes.
class Reader {
public:
    explicit Reader(Context& context) : context_{context}, text_{context.source} {}
    /// Reads an excerpt of `parent`'s text. Both must outlive this reader.
    Reader(const Reader& parent, const Excerpt& excerpt)
        : context_{parent.context_}, text_{excerpt.text()}, parent_{&parent}, excerpt_{&excerpt} {}

    [[nodiscard]] Context& context() const { return context_; }
    [[nodiscard]] std::size_t position() const { return position_; }
    [[nodiscard]] std::string_view rest() const { return text_.substr(position_); }
    [[nodiscard]] std::string_view text_from(std::size_t start) const { return text_.substr(start, position_ - start); }

    /// NUL at the end.
    [[nodiscard]] char peek(std::size_t ahead = 0) const { return at(position_ + ahead); }

    void seek(std::size_t position) { position_ = position; }

    /// Up to `count` bytes.
    std::string_view take(std::size_t count = 1) {
        const std::string_view taken = text_.substr(position_, count);
        position_ += taken.size();
        return taken;
    }

    /// `matches` must be false for NUL.
    template <typename Predicate>
    std::string_view take_while(Predicate matches) {
        const std::size_t start = position_;
        while (matches(peek())) ++position_;
        return text_from(start);
    }

    /// Whether `token` comes next, looking through continuations. `accept` also moves past it.
    [[nodiscard]] bool sees(std::string_view token) const { return end_of(token) != none; }
    bool accept(std::string_view token);

    /// The same for a whole unquoted word.
    [[nodiscard]] bool sees_word(std::string_view word) const;
    bool accept_word(std::string_view word) { return sees_word(word) && accept(word); }

    /// Whether a word starts, or goes on, here.
    [[nodiscard]] bool at_word() const { return word_at(position_); }

    /// Letters, digits and underscores, through continuations.
    std::string take_name();

    void skip_continuations() { position_ = after_continuations(position_); }

    /// Skips spaces, tabs, continuations and a comment, but no newline.
    void skip_blanks();

    /// Where a bracket that is open at `from` closes, for the parts of bash that follow quotes and count brackets but
    /// know no other syntax. `none` if it does not.
    [[nodiscard]] std::size_t find_close(std::size_t from, char open, char close) const;

    /// From `start` to here, in the source.
    [[nodiscard]] Span span_from(std::size_t start) const { return span(start, position_); }
    [[nodiscard]] Span span(std::size_t start, std::size_t end) const;

    void note(Feature feature, std::size_t start) const { context_.note(feature, span_from(start)); }
    void note_bashism(std::size_t start) const;

    [[noreturn]] void refuse(std::string_view reason, std::size_t start) const;
    /// Refuses what comes next as a syntax error.
    [[noreturn]] void refuse_next(std::string_view expected = {}) const;

    static constexpr std::size_t none = std::string_view::npos;

private:
    [[nodiscard]] char at(std::size_t offset) const { return offset < text_.size() ? text_[offset] : '\0'; }
    [[nodiscard]] std::size_t after_continuations(std::size_t offset) const {
        while (at(offset) == '\\' && at(offset + 1) == '\n') offset += 2;
        return offset;
    }
    [[nodiscard]] std::size_t end_of(std::string_view token) const {
        std::size_t offset = position_;
        for (const char c : token) {
            offset = after_continuations(offset);
            if (at(offset++) != c) return none;
        }
        return offset;
    }
    [[nodiscard]] bool word_at(std::size_t offset) const;
    [[nodiscard]] std::uint32_t source_offset(std::size_t offset) const;

    Context& context_;
    std::string_view text_;
    std::size_t position_ = 0;
    const Reader* parent_ = nullptr;
    const Excerpt* excerpt_ = nullptr;
};

}  // namespace stockade::parser::bash
