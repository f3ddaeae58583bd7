#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "parser/source.hpp"

/// The syntax of a bash program. It owns its text, and its spans point into the source, inside backticks too.
namespace stockade::parser::bash {

struct Statement;
struct Part;
struct Command;

using Script = std::vector<Statement>;

struct Word {
    std::vector<Part> parts;
    Span span;
};

/// Text after quote removal, with $'...' decoded. `''` and `""` give an empty quoted literal.
/// Braces, globs and tildes are left for the evaluator, in unquoted literals. Neighbours quoted alike are merged.
struct Literal {
    std::string text;
};

/// `$x` or `${...}`.
struct Parameter {
    enum class Prefix { none, length, indirect };

    std::string name;  ///< A variable's name, digits, or one of `@*#?-$!`.
    Prefix prefix = Prefix::none;
    std::optional<Word> subscript;
    /// Empty, or as written: `-` `:-` `=` `:=` `?` `:?` `+` `:+` `#` `##` `%` `%%` `/` `//` `/#` `/%` `^` `^^` `,` `,,`
    /// `~` `~~`, `:` for a substring, `@` for a transformation (whose letter is the operand), `*` for `${!prefix*}`
    /// and `${!prefix@}`.
    std::string operation;
    /// Two for a replacement and for a substring with a length. In a pattern or a replacement, parts count as quoted
    /// only by their own quotes; in a default value, also by the double quotes around the whole.
    std::vector<Word> operands;
};

/// `$(...)` or backticks.
struct CommandSubstitution {
    Script body;
};

/// `<(...)`, or `>(...)` if `is_output`.
struct ProcessSubstitution {
    Script body;
    bool is_output = false;
};

/// `$((...))` or `$[...]` in a word; `((...))` as a command.
struct Arithmetic {
    Word expression;
};

struct Part {
    std::variant<Literal, Parameter, CommandSubstitution, ProcessSubstitution, Arithmetic> node;
    bool quoted = false;  ///< By quotes or a backslash, or in a here-document.
};

struct ArrayElement {
    std::optional<Word> subscript;
    Word value;
};

struct Assignment {
    std::string name;
    std::optional<Word> subscript;
    bool appends = false;
    Word value;
    std::optional<std::vector<ArrayElement>> array;  ///< For `name=(...)`, instead of `value`.
    Span span;
};

struct Redirection {
    enum class Kind {
        read,              ///< `<`
        write,             ///< `>` `>|`
        append,            ///< `>>`
        read_write,        ///< `<>`
        write_both,        ///< `&>`
        append_both,       ///< `&>>`
        duplicate_input,   ///< `<&`
        duplicate_output,  ///< `>&`
        here_document,     ///< `<<` `<<-`: the target is the body, all quoted, without the tabs that `<<-` strips
        here_string,       ///< `<<<`
    };

    Kind kind = Kind::read;
    std::optional<int> descriptor;
    std::string descriptor_variable;  ///< The name in `{name}>file`.
    Word target;
    Span span;  ///< The operator and the word after it.
};

/// An argument is an Assignment only after an unquoted declare, typeset, local, export or readonly.
using Argument = std::variant<Word, Assignment>;

struct SimpleCommand {
    std::vector<Assignment> assignments;
    std::vector<Argument> arguments;
};

struct Subshell {
    Script body;
};

struct Group {
    Script body;
};

struct If {
    struct Branch {
        Script condition;
        Script body;
    };

    std::vector<Branch> branches;
    Script otherwise;
};

struct While {
    bool is_until = false;
    Script condition;
    Script body;
};

struct For {
    bool is_select = false;
    std::string variable;
    std::optional<std::vector<Word>> words;  ///< Absent without `in`.
    Script body;
};

/// `for ((...; ...; ...))`, with the three expressions as one word.
struct ArithmeticFor {
    Word expressions;
    Script body;
};

struct Case {
    struct Item {
        std::vector<Word> patterns;
        Script body;
        bool falls_through = false;  ///< Ended by `;&` or `;;&`.
    };

    Word subject;
    std::vector<Item> items;
};

struct Function {
    std::string name;
    Script body;  ///< One statement: the compound command, with its redirections.
};

/// `[[ ... ]]`. Operators and parentheses are words too, each one unquoted literal.
struct Conditional {
    std::vector<Word> words;
};

struct Command {
    std::variant<SimpleCommand, Subshell, Group, If, While, For, ArithmeticFor, Case, Function, Conditional, Arithmetic>
        node;
    std::vector<Redirection> redirections;
    Span span;  ///< Without the bodies of its here-documents.
};

struct Pipeline {
    enum class Condition { always, on_success, on_failure };

    Condition condition = Condition::always;  ///< The `&&` or `||` before it.
    bool negated = false;
    std::vector<Command> commands;  ///< Empty for a lone `time` or `!`.
};

/// Pipelines joined by `&&` and `||`, flat however long the chain is.
struct Statement {
    std::vector<Pipeline> pipelines;
    bool in_background = false;
};

}  // namespace stockade::parser::bash
