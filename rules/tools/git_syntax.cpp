#include "rules/tools/git_syntax.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace stockade::rules::git {
namespace {

constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
/// Every setting repeats its section's name, so a long one would multiply the size of the file.
constexpr std::size_t max_section_size = 1024;

bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

bool is_key_character(char c) {
    return is_letter(c) || (c >= '0' && c <= '9') || c == '-';
}

bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/// Versions of git differ on NUL, and on which control characters are spaces.
bool has_doubtful_bytes(std::string_view text) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (c == '\0' || c == '\v' || c == '\f' || (c == '\r' && text.substr(at + 1, 1) != "\n")) return true;
    }
    return false;
}

class Parser {
public:
    explicit Parser(std::string_view text) : text_{text}, at_{text.starts_with(byte_order_mark) ? 3U : 0U} {}

    std::optional<std::vector<ConfigItem>> parse() {
        while (at_ < text_.size()) {
            const char c = peek();
            if (c == '\n' || is_blank(c)) {
                take();
            } else if (c == '#' || c == ';') {
                read_comment();
            } else if (!(c == '[' ? read_section() : read_setting())) {
                return std::nullopt;
            }
        }
        return std::move(items_);
    }

private:
    /// The end of the text and CR LF both read as a newline.
    [[nodiscard]] char peek() const { return at_ >= text_.size() || text_[at_] == '\r' ? '\n' : text_[at_]; }

    char take() {
        const char c = peek();
        if (at_ < text_.size()) at_ += text_[at_] == '\r' ? 2 : 1;
        return c;
    }

    void skip_blanks() {
        while (is_blank(peek())) take();
    }

    void read_comment() {
        const std::size_t start = at_;
        while (peek() != '\n') take();
        items_.push_back({"", std::string{text_.substr(start, at_ - start)}, start, at_});
    }

    bool read_section() {
        take();
        section_.clear();
        while (is_key_character(peek()) || peek() == '.') section_ += take();
        section_ = base::to_lower(section_);
        if (section_.empty() || (is_blank(peek()) && !read_subsection())) return false;
        return take() == ']' && section_.size() <= max_section_size;
    }

    bool read_subsection() {
        skip_blanks();
        if (take() != '"') return false;
        section_ += '.';
        for (char c = take(); c != '"'; c = take()) {
            if (c == '\\') c = take();
            if (c == '\n') return false;
            section_ += c;
        }
        return true;
    }

    bool read_setting() {
        if (section_.empty() || !is_letter(peek())) return false;
        ConfigItem item{.start = at_};
        while (is_key_character(peek())) take();
        item.key = section_ + '.' + base::to_lower(text_.substr(item.start, at_ - item.start));
        skip_blanks();
        if (peek() != '\n') {
            if (take() != '=') return false;
            item.value = read_value();
            if (!item.value) return false;
        }
        item.end = at_;
        items_.push_back(std::move(item));
        return true;
    }

    std::optional<std::string> read_value() {
        std::string value;
        std::string blanks;
        bool is_quoted = false;
        while (peek() != '\n' && (is_quoted || (peek() != '#' && peek() != ';'))) {
            const char c = take();
            if (is_blank(c) && !is_quoted) {
                if (!value.empty()) blanks += c;
                continue;
            }
            value += std::exchange(blanks, "");
            if (c == '"') {
                is_quoted = !is_quoted;
            } else if (c != '\\') {
                value += c;
            } else if (!read_escape(value)) {
                return std::nullopt;
            }
        }
        if (is_quoted) return std::nullopt;
        return value;
    }

    bool read_escape(std::string& value) {
        switch (const char c = take()) {
            case '\n': return true;
            case 't': value += '\t'; return true;
            case 'b': value += '\b'; return true;
            case 'n': value += '\n'; return true;
            case '\\':
            case '"': value += c; return true;
            default: return false;
        }
    }

    std::string_view text_;
    std::size_t at_;
    std::string section_;
    std::vector<ConfigItem> items_;
};

std::string quoted(std::string_view text) {
    std::string result = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\' || c == '\n') result += '\\';
        result += c == '\n' ? 'n' : c;
    }
    return result + '"';
}

}  // namespace

std::optional<std::vector<ConfigItem>> parse_config(std::string_view text) {
    if (text.size() > max_config_size || has_doubtful_bytes(text)) return std::nullopt;
    return Parser{text}.parse();
}

std::string format_setting(std::string_view key, const std::optional<std::string>& value) {
    const std::size_t first = key.find('.');
    const std::size_t last = key.rfind('.');
    std::string text = "[" + std::string{key.substr(0, first)};
    if (first != last) text += ' ' + quoted(key.substr(first + 1, last - first - 1));
    text.append("]\n\t").append(key.substr(last + 1));
    if (value) text += " = " + quoted(*value);
    return text + '\n';
}

}  // namespace stockade::rules::git
