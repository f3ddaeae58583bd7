#include "parser/python/mask.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include <fmt/core.h>

#include "base/text.hpp"

namespace stockade::parser::python {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::size_t npos = std::string_view::npos;

// The grammar keeps the widths of open blocks as 16-bit numbers in a buffer that 511 of them overrun. After a syntax
// error it may leave blocks open, so only the number of different widths bounds that.
constexpr std::size_t max_indentation = 60'000;
constexpr std::size_t max_different_indentations = 256;

Span span_of(std::size_t start, std::size_t end) {
    return {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(end)};
}

bool is_line_end(char c) {
    return c == '\n' || c == '\r';
}

bool is_word_character(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || (c & 0x80) != 0;
}

/// The words that were never names and are no values.
bool is_reserved(std::string_view word) {
    return base::is_one_of(word, {"and",    "assert",  "break", "class", "continue", "def",    "del",    "elif", "else",
                                  "except", "finally", "for",   "from",  "global",   "if",     "import", "in",   "is",
                                  "lambda", "not",     "or",    "pass",  "raise",    "return", "try",    "while"});
}

std::optional<Failure> check_utf8(std::string_view source) {
    for (std::size_t at = 0; at < source.size(); ++at) {
        if ((source[at] & 0x80) == 0) continue;
        const base::Utf8Char character = base::decode_utf8(source.substr(at));
        if (!character.valid) return Failure{Failure::Kind::unparsed, "this byte is not UTF-8", span_of(at, at + 1)};
        at += character.size - 1;
    }
    return std::nullopt;
}

/// The first encoding other than UTF-8 or ASCII that a comment names.
std::optional<std::string> foreign_encoding(std::string_view comment) {
    constexpr std::string_view key = "coding";
    for (std::size_t at = comment.find(key); at != npos; at = comment.find(key, at)) {
        at += key.size();
        if (at == comment.size() || (comment[at] != ':' && comment[at] != '=')) continue;
        const std::size_t start = std::min(comment.find_first_not_of(" \t", at + 1), comment.size());
        at = start;
        while (at < comment.size() && (is_word_character(comment[at]) || comment[at] == '-' || comment[at] == '.'))
            ++at;
        std::string name = base::to_lower(comment.substr(start, at - start));
        std::replace(name.begin(), name.end(), '_', '-');
        if (!base::is_one_of(name, {"", "utf-8", "utf8", "utf-8-sig", "ascii", "us-ascii"})) return name.substr(0, 40);
    }
    return std::nullopt;
}

/// Under an encoding such as UTF-7, what looks like a comment can be code.
std::optional<Failure> check_coding_cookie(std::string_view source, std::size_t start) {
    for (int number = 1; number <= 2 && start < source.size(); ++number) {
        const std::size_t end = std::min(source.find('\n', start), source.size());
        const std::string_view line = source.substr(start, end - start);
        const std::size_t hash = line.find('#');
        if (hash != npos && (hash == line.find_first_not_of(" \t\f") || line.find('\r') < hash)) {
            if (const auto name = foreign_encoding(line.substr(hash))) {
                return Failure{Failure::Kind::unparsed,
                               fmt::format("this comment sets the encoding to {}, and only UTF-8 is read", *name),
                               span_of(start + hash, end)};
            }
        }
        start = end + 1;
    }
    return std::nullopt;
}

std::optional<StringStyle> style_of(std::string_view prefix) {
    if (prefix.size() > 2) return std::nullopt;
    const std::string lower = base::to_lower(prefix);
    if (!base::is_one_of(lower, {"f", "r", "b", "u", "t", "rb", "br", "rf", "fr", "rt", "tr"})) return std::nullopt;
    return StringStyle{.is_raw = base::contains(lower, "r"),
                       .is_bytes = base::contains(lower, "b"),
                       .is_formatted = lower.find_first_of("ft") != npos};
}

/// Throws Failure. Fields are read as Python 3.12 reads them, which gives all older code its old meaning.
class Scanner {
public:
    Scanner(std::string_view source, std::size_t start) : source_{source}, at_{start}, masked_{std::string{source}} {
        fill(0, start, '\n');
    }

    Masked scan() && {
        scan_indentation();
        while (at_ < source_.size()) scan_token();
        if (!brackets_.empty()) refuse("this bracket is never closed", brackets_.back());
        return std::move(masked_);
    }

private:
    struct Quoting {
        std::size_t start;
        std::string_view quote;
        StringStyle style;
    };

    [[noreturn]] void refuse(std::string reason, std::size_t at, Failure::Kind kind = Failure::Kind::unparsed) const {
        throw Failure{kind, std::move(reason), span_of(at, std::min(at + 1, source_.size()))};
    }

    [[nodiscard]] char peek(std::size_t ahead = 0) const {
        return at_ + ahead < source_.size() ? source_[at_ + ahead] : '\0';
    }

    void fill(std::size_t start, std::size_t size, char filler) {
        std::fill_n(masked_.text.data() + start, std::min(size, source_.size() - start), filler);
    }

    void cover(std::size_t size, char filler) {
        fill(at_, size, filler);
        at_ = std::min(at_ + size, source_.size());
    }

    /// The size of a backslash and the character, or the CRLF, after it.
    [[nodiscard]] std::size_t escape_size() const { return peek(1) == '\r' && peek(2) == '\n' ? 3 : 2; }

    void scan_token() {
        switch (const char c = peek()) {
            case '\n':
            case '\r':
                cover(1, brackets_.empty() ? '\n' : ' ');
                if (brackets_.empty()) scan_indentation();
                break;
            case '#':
                while (at_ < source_.size() && !is_line_end(source_[at_])) masked_.text[at_++] = ' ';
                break;
            case '\\':
                if (!is_line_end(peek(1))) refuse("a backslash outside a string must end its line", at_);
                cover(escape_size(), ' ');
                break;
            case '\f': cover(1, ' '); break;
            case '`': refuse("backticks are not Python 3", at_);
            case '\'':
            case '"': scan_string(at_, {}); break;
            case '(':
            case '[':
            case '{': open_bracket(); break;
            case ')':
            case ']':
            case '}': close_bracket(); break;
            default:
                if (is_word_character(c)) return scan_word();
                ++at_;
        }
    }

    void scan_indentation() {
        std::size_t width = 0;
        for (char c = peek(); c == ' ' || c == '\t' || c == '\f'; c = peek()) {
            // CPython refuses code whose blocks depend on how wide a tab is, so it may as well be one column.
            width = c == '\f' ? 0 : width + 1;
            cover(1, c == '\f' ? c : ' ');
        }
        if (at_ == source_.size() || is_line_end(peek()) || peek() == '#') return;
        if (peek() == '\\') refuse("a line that starts with a backslash has no clear indentation", at_);
        if (width > blocks_.back()) return open_block(width);
        while (width < blocks_.back()) blocks_.pop_back();
        if (width != blocks_.back()) refuse("this indentation matches no enclosing block", at_);
    }

    void open_block(std::size_t width) {
        if (blocks_.size() == max_block_depth) {
            refuse(fmt::format("blocks are nested {} deep", max_block_depth), at_, Failure::Kind::bad_input);
        }
        blocks_.push_back(width);
        if (std::find(widths_.begin(), widths_.end(), width) == widths_.end()) widths_.push_back(width);
        if (width > max_indentation || widths_.size() > max_different_indentations) {
            refuse("the indentation is too wide or too varied", at_, Failure::Kind::bad_input);
        }
    }

    void open_bracket() {
        if (brackets_.size() == max_bracket_depth) {
            refuse(fmt::format("brackets are nested more than {} deep", max_bracket_depth), at_,
                   Failure::Kind::bad_input);
        }
        brackets_.push_back(at_++);
    }

    void close_bracket() {
        const char opener = peek() == ')' ? '(' : peek() == ']' ? '[' : '{';
        if (brackets_.empty() || source_[brackets_.back()] != opener) refuse("this bracket closes nothing", at_);
        brackets_.pop_back();
        ++at_;
    }

    void scan_word() {
        const std::size_t start = at_;
        while (is_word_character(peek())) ++at_;
        const std::string_view word = source_.substr(start, at_ - start);
        if (peek() == '"' || peek() == '\'') {
            if (const auto style = style_of(word)) return scan_string(start, *style);
        }
        if (!masked_.slip && is_slip(word, start)) masked_.slip = span_of(start, at_);
        // The grammar has Python 2's statements, and takes `type(a).b = c` for a type alias.
        if (word == "print" || word == "exec" || (word == "type" && !is_before_word())) masked_.text[start] = 'x';
    }

    [[nodiscard]] bool is_slip(std::string_view word, std::size_t start) const {
        const std::string_view before = std::string_view{masked_.text}.substr(0, start);
        if (before.ends_with('!')) return is_before_word();
        if (!is_reserved(word)) return false;
        if (before.ends_with(" def ") || before.ends_with("\ndef ") || (peek() == '=' && peek(1) != '=')) return true;
        return before.ends_with("; ") && base::is_one_of(word, {"elif", "else", "except", "finally"});
    }

    [[nodiscard]] bool is_before_word() const {
        const std::size_t next = source_.find_first_not_of(" \t", at_);
        return next != npos && is_word_character(source_[next]);
    }

    void scan_string(std::size_t start, StringStyle style) {
        const bool is_triple = peek(1) == peek() && peek(2) == peek();
        const Quoting quoting{start, source_.substr(at_, is_triple ? 3 : 1), style};
        at_ += quoting.quote.size();
        const std::size_t body = at_;
        const std::size_t index = masked_.strings.size();
        masked_.strings.emplace_back();
        while (!is_at(quoting.quote)) {
            const bool is_brace = style.is_formatted && (peek() == '{' || peek() == '}');
            if (is_brace && peek(1) == peek()) {
                cover(2, 'x');
            } else if (is_brace) {
                scan_field(quoting);
            } else {
                scan_text(quoting);
            }
        }
        masked_.strings[index] = {span_of(start, at_ + quoting.quote.size()), span_of(body, at_), style};
        at_ += quoting.quote.size();
    }

    [[nodiscard]] bool is_at(std::string_view text) const {
        return peek() == text.front() && source_.substr(at_).starts_with(text);
    }

    /// One character or escape of a string.
    void scan_text(const Quoting& quoting) {
        if (at_ == source_.size() || (is_line_end(source_[at_]) && quoting.quote.size() == 1)) {
            refuse("this quote is never closed", quoting.start);
        }
        if (source_[at_] != '\\' || (quoting.style.is_formatted && (peek(1) == '{' || peek(1) == '}'))) {
            masked_.text[at_++] = 'x';
        } else if (quoting.style.is_formatted && !quoting.style.is_raw && is_at("\\N{")) {
            std::size_t size = 3;
            while (is_word_character(peek(size)) || peek(size) == ' ' || peek(size) == '-') ++size;
            if (peek(size) != '}') refuse("this character name is never closed", at_);
            cover(size + 1, 'x');
        } else {
            cover(escape_size(), 'x');
        }
    }

    void scan_field(const Quoting& quoting) {
        if (peek() == '}') refuse("a single `}` in an f-string must be doubled", at_);
        const std::size_t start = at_;
        open_bracket();
        const std::size_t depth = brackets_.size();
        while (brackets_.size() > depth || (peek() != ':' && peek() != '}')) {
            if (at_ == source_.size()) refuse("this field is never closed", start);
            if (peek() == '#') refuse("a field of an f-string holds a comment", at_);
            if (brackets_.size() == depth && is_at("lambda") && !is_word_character(peek(6))) {
                refuse("a lambda in an f-string needs parentheses", at_);
            }
            scan_token();
        }
        // Masking the format also keeps the grammar from reading `{x:='{f()}'}` as an assignment of a string.
        if (peek() == ':') ++at_;
        while (peek() != '}') {
            if (is_at(quoting.quote)) refuse("this field is never closed", start);
            if (peek() == '{') {
                scan_field(quoting);
            } else {
                scan_text(quoting);
            }
        }
        close_bracket();
    }

    std::string_view source_;
    std::size_t at_;
    Masked masked_;
    std::vector<std::size_t> brackets_;   ///< Where the open ones are.
    std::vector<std::size_t> blocks_{0};  ///< How far the open ones are indented.
    std::vector<std::size_t> widths_;
};

}  // namespace

std::variant<Masked, Failure> mask(std::string_view source) {
    const std::size_t start = source.starts_with(byte_order_mark) ? byte_order_mark.size() : 0;
    if (auto failure = check_coding_cookie(source, start)) return std::move(*failure);
    if (auto failure = check_utf8(source)) return std::move(*failure);
    try {
        return Scanner{source, start}.scan();
    } catch (Failure& failure) {
        return std::move(failure);
    }
}

}  // namespace stockade::parser::python
