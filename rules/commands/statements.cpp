#include "rules/commands/statements.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace stockade::rules {
namespace {

/// Whether `\'` ends a string. It does in standard SQL, and does not in MySQL or JavaScript.
enum class Backslash { literal, escapes };

class Splitter {
public:
    Splitter(std::string_view text, Backslash backslash) : text_{text}, backslash_{backslash} {}

    void append_to(std::vector<std::string>& statements) && {
        while (!text_.empty()) {
            statement_.clear();
            while (!text_.empty() && !take_terminator()) take_piece();
            if (!statement_.empty()) statements.push_back(base::to_lower(base::trim(statement_)));
        }
    }

private:
    bool take_terminator() {
        const bool is_client_command = statement_.starts_with('.') || statement_.starts_with('\\');
        if (text_[0] != ';' && (text_[0] != '\n' || !is_client_command)) return false;
        text_.remove_prefix(1);
        return true;
    }

    void take_piece() {
        if (text_.starts_with("--") || (statement_.empty() && (text_[0] == '#' || text_.starts_with("//")))) {
            skip_to(text_.find('\n'));
        } else if (text_.starts_with("/*!")) {
            skip_to(text_.find_first_not_of("0123456789", 3));  // MySQL runs what is in such a comment.
        } else if (text_.starts_with("/*")) {
            skip_to(std::min(text_.find("*/", 2), text_.size()) + 2);
            add(' ');
        } else if (base::contains("'\"`", text_.substr(0, 1))) {
            take_quoted();
        } else {
            add(text_[0]);
            skip_to(1);
        }
    }

    /// Other quotes than single ones may hold a name, so their content stays.
    void take_quoted() {
        const char quote = text_[0];
        std::size_t end = 1;
        while (end < text_.size() && text_[end] != quote) {
            end += text_[end] == '\\' && backslash_ == Backslash::escapes ? 2U : 1U;
        }
        add(quote);
        if (quote != '\'') {
            for (const char c : text_.substr(1, end - 1)) add(c);
        }
        add(quote);
        skip_to(end + 1);
    }

    void skip_to(std::size_t position) { text_.remove_prefix(std::min(position, text_.size())); }

    void add(char c) {
        if (static_cast<unsigned char>(c) > ' ') {
            statement_ += c;
        } else if (!statement_.empty() && !statement_.ends_with(' ')) {
            statement_ += ' ';
        }
    }

    std::string_view text_;
    Backslash backslash_;
    std::string statement_;
};

}  // namespace

std::vector<std::string> split_statements(std::string_view text) {
    std::vector<std::string> statements;
    Splitter{text, Backslash::literal}.append_to(statements);
    if (base::contains(text, "\\")) Splitter{text, Backslash::escapes}.append_to(statements);
    return statements;
}

}  // namespace stockade::rules
