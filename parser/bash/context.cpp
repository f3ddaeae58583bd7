#include "parser/bash/context.hpp"

#include <array>

#include "base/text.hpp"

namespace stockade::parser::bash {
namespace {

constexpr auto names = std::to_array<std::string_view>({
    "and_or",   "ansi_c_string",        "arithmetic",  "array",    "assignment", "background",
    "case",     "command_substitution", "conditional", "extglob",  "for",        "function",
    "group",    "here_string",          "heredoc",     "if",       "negation",   "parameter",
    "pipeline", "process_substitution", "redirection", "subshell", "time",       "while",
});
static_assert(names.size() == static_cast<std::size_t>(Feature::while_loop) + 1);

}  // namespace

std::span<const std::string_view> syntax_names() {
    return names;
}

void refuse(std::string reason, Span span, Failure::Kind kind) {
    throw Refusal{Failure{kind, std::move(reason), span}};
}

void Context::note(Feature feature, Span span) {
    const std::string_view name = names[static_cast<std::size_t>(feature)];
    for (Program::Use& use : syntax) {
        if (use.name != name) continue;
        // An expansion is noted at its end, so after those inside it.
        if (span.start < use.span.start) use.span = span;
        return;
    }
    syntax.push_back({name, span});
}

void Context::enter(Span span) {
    if (++depth <= max_depth) return;
    refuse("the code nests deeper than the limit of " + std::to_string(max_depth) + " levels", span,
           Failure::Kind::bad_input);
}

bool Context::may_enable_extglob() {
    if (!names_extglob) names_extglob = base::contains(source, "extglob");
    return *names_extglob;
}

}  // namespace stockade::parser::bash
