#pragma once

#include <string>
#include <vector>

#include "rules/verdict.hpp"

namespace stockade::rules {

/// A test on one command line. Every field that is not empty has to hold.
/// A pattern is a glob, or several joined by `|`.
struct Matcher {
    std::vector<std::string> command;  ///< Patterns for the program and its subcommand words.
    /// A flag is "-f" or "--force", in any of the spellings that the program takes, or "--context=PATTERN".
    std::vector<std::string> any_flag, all_flags, no_flag;
    std::vector<std::string> any_operand, no_operand;  ///< Patterns for the operands after the subcommand.
    /// Patterns for a statement (SQL, say) in any argument or on standard input. A statement is compared in lower case
    /// with single spaces, and without comments and the content of its strings.
    std::vector<std::string> any_statement, no_statement;
};

/// A `[[rule]]` of a pack or a policy.
struct Rule {
    std::string id;
    Verdict verdict = Verdict::ask;
    std::string message;
    std::string hint;
    std::vector<Matcher> matchers;  ///< The rule's own keys, then those under `also`. One match is enough.
    std::vector<std::string> match, not_match;
};

}  // namespace stockade::rules
