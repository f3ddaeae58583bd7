#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "parser/bash/parse.hpp"
#include "parser/tree_sitter.hpp"

namespace stockade::parser::bash {

/// In the order of `syntax_names()`.
enum class Feature : std::uint8_t {
    and_or,
    ansi_c_string,
    arithmetic,
    array,
    assignment,
    background,
    case_command,
    command_substitution,
    conditional,
    extglob,
    for_loop,
    function,
    group,
    here_string,
    heredoc,
    if_command,
    negation,
    parameter,
    pipeline,
    process_substitution,
    redirection,
    subshell,
    time,
    while_loop,
};

/// Carries a Failure out to `parse`.
struct Refusal : std::exception {
    explicit Refusal(Failure cause) : failure{std::move(cause)} {}

    Failure failure;
};

[[noreturn]] void refuse(std::string reason, Span span, Failure::Kind kind = Failure::Kind::unparsed);

/// What all the readers of one source share.
struct Context {
    std::string_view source;
    Deadline deadline = start_deadline();
    int depth = 0;
    int open_arrays = 0;
    std::vector<Program::Use> syntax;
    std::optional<Span> bashism;
    std::optional<bool> names_extglob;

    void note(Feature feature, Span span);

    /// Goes one level deeper, or refuses at `max_depth`.
    void enter(Span span);
    void leave() { --depth; }

    /// Whether the source could turn on the option under which `!(...)` is a pattern.
    bool may_enable_extglob();
};

}  // namespace stockade::parser::bash
