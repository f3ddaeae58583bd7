#include "parser/bash/parse.hpp"

#include <algorithm>

#include "parser/bash/scanner.hpp"
#include "parser/bash/words.hpp"
#include "parser/input.hpp"

namespace stockade::parser::bash {
namespace {

std::optional<Failure> check_bytes(std::string_view source) {
    if (auto failure = check_input(source, max_bash_size)) return failure;
    // Bash marks quoted characters with this byte, and does not always tell its own marks from the source's.
    const std::size_t mark = source.find('\x01');
    if (mark == std::string_view::npos) return std::nullopt;
    const auto start = static_cast<std::uint32_t>(mark);
    return Failure{
        Failure::Kind::unparsed, "the code holds a raw Ctrl-A byte; write it as $'\\001'", {start, start + 1}};
}

}  // namespace

std::variant<Program, Failure> parse(std::string_view source) {
    if (auto failure = check_bytes(source)) return *std::move(failure);
    try {
        Context context{source};
        Reader in{context};
        Script script = scan_script(in);
        std::sort(context.syntax.begin(), context.syntax.end(),
                  [](const Program::Use& a, const Program::Use& b) { return a.span.start < b.span.start; });
        return Program{std::move(script), std::move(context.syntax), context.bashism};
    } catch (const Refusal& refusal) {
        return refusal.failure;
    }
}

std::variant<Word, Failure> parse_expansions(std::string_view text) {
    if (auto failure = check_bytes(text)) return *std::move(failure);
    try {
        Context context{text};
        Reader in{context};
        return read_document(in);
    } catch (const Refusal& refusal) {
        return refusal.failure;
    }
}

}  // namespace stockade::parser::bash
