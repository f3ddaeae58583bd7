#include "engine/code.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "gate/position.hpp"

namespace stockade::engine {
namespace {

using rules::Language;

/// Bash reads a bare first word as a keyword or an assignment if it can.
std::string quote_program(std::string_view word) {
    std::string quoted = base::shell_quote(word);
    const bool is_keyword = base::is_one_of(word, {"case", "coproc", "do", "done", "elif", "else", "esac", "fi", "for",
                                                   "function", "if", "in", "select", "then", "time", "until", "while"});
    if (quoted == word && (is_keyword || base::contains(word, "="))) return "'" + quoted + "'";
    return quoted;
}

Language language_by_shebang(std::string_view text) {
    text = gate::without_byte_order_mark(text);
    if (!text.starts_with("#!")) return Language::bash;
    for (const std::string_view word : base::split(text.substr(2, text.find_first_of("\r\n") - 2), " \t")) {
        const std::string_view program = base::file_name(word);
        if (program == "env" || word.starts_with('-') || base::contains(word, "=")) continue;
        return program.starts_with("python") || program == "uv" ? Language::python : Language::bash;
    }
    return Language::bash;
}

std::optional<Language> language_by_name(std::string_view name) {
    const std::string path = base::to_lower(name);
    if (path.ends_with(".py")) return Language::python;
    if (path.ends_with(".sh") || path.ends_with(".bash")) return Language::bash;
    return std::nullopt;
}

}  // namespace

Code code_from_argv(std::vector<std::string> argv) {
    if (argv.empty()) throw base::Error{"there is no command to run"};
    std::string text = quote_program(argv.front());
    std::for_each(argv.begin() + 1, argv.end(),
                  [&](const std::string& word) { text += ' ' + base::shell_quote(word); });
    return {.text = std::move(text), .argv = std::move(argv)};
}

Code code_from_text(std::string text, std::optional<Language> language) {
    const Language chosen = language ? *language : language_by_shebang(text);
    return {.text = std::move(text), .language = chosen};
}

Code code_from_file(const std::string& path, std::optional<Language> language) {
    if (!language) language = language_by_name(path);
    const std::size_t limit = language == Language::python ? parser::max_python_size : parser::max_bash_size;
    const bool is_file = path != "-";
    Code code = code_from_text(
        is_file ? base::read_file(path, limit) : base::read_all(STDIN_FILENO, limit, "standard input"), language);
    code.name = is_file ? path : "<stdin>";
    code.is_file = is_file;
    return code;
}

}  // namespace stockade::engine
