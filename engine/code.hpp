#pragma once

#include <optional>
#include <string>
#include <vector>

#include "rules/screen.hpp"

namespace stockade::engine {

/// What is screened, and then run.
struct Code {
    std::string text;
    rules::Language language = rules::Language::bash;
    std::string name = "<command>";  ///< For diagnostics.
    bool is_file = false;            ///< Whether `name` is the path it was read from, which becomes $0 or __file__.
    std::vector<std::string> argv;   ///< If set, this runs without a shell, and `text` is the same command in bash.
};

Code code_from_argv(std::vector<std::string> argv);

/// Without a `language`, it goes by the shebang, else bash.
Code code_from_text(std::string text, std::optional<rules::Language> language);

/// Reads a file, or standard input for "-". Without a `language`, it goes by the name or the shebang, else bash.
/// Throws base::Error if it cannot be read or is past the size limit.
Code code_from_file(const std::string& path, std::optional<rules::Language> language);

}  // namespace stockade::engine
