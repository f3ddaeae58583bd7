#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace stockade::parser {

constexpr std::size_t max_bash_size = 2 << 20;
constexpr std::size_t max_python_size = 1 << 20;

/// Byte offsets into the text that was parsed.
struct Span {
    std::uint32_t start = 0;
    std::uint32_t end = 0;

    bool operator==(const Span&) const = default;
};

/// Why there is no syntax tree.
struct Failure {
    enum class Kind {
        unparsed,   ///< A syntax error, or syntax that we cannot be sure to read as the real interpreter does.
        invalid,    ///< A syntax error for which the real interpreter surely refuses all of the code.
        bad_input,  ///< Not code at all (NUL bytes, UTF-16), or past a stated limit of size or depth.
    };

    Kind kind = Kind::unparsed;
    std::string reason;  ///< A lower-case clause for the user, such as "this quote is never closed".
    Span span;
};

}  // namespace stockade::parser
