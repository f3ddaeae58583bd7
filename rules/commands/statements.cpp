#include "rules/commands/statements.hpp"

#include "base/text.hpp"

namespace stockade::rules {

std::vector<std::string> split_statements(std::string_view text) {
    std::string plain;
    const auto skip_past = [&text](std::size_t opener, std::string_view closer) {
        const std::size_t end = text.find(closer, opener);
        text.remove_prefix(end == std::string_view::npos ? text.size() : end + closer.size());
    };
    while (!text.empty()) {
        char next = ' ';
        if (text.starts_with("--")) {
            skip_past(2, "\n");
        } else if (text.starts_with("/*")) {
            skip_past(2, "*/");
        } else if (text.starts_with('\'')) {
            skip_past(1, "'");
            plain += next = '\'';
        } else {
            if (static_cast<unsigned char>(text.front()) > ' ') next = text.front();
            text.remove_prefix(1);
        }
        if (next != ' ' || !plain.ends_with(' ')) plain += next;
    }

    std::vector<std::string> statements;
    for (const std::string_view statement : base::split(plain, ";")) {
        statements.push_back(base::to_lower(base::trim(statement)));
    }
    return statements;
}

}  // namespace stockade::rules
