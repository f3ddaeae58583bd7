#pragma once

#include <compare>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "parser/source.hpp"
#include "rules/verdict.hpp"

namespace stockade::rules {

using parser::Span;

/// Something that the code would do. An empty optional is a value that is not known before the run.
struct Effect {
    enum class Kind { exec, read, write, remove, connect, import, opaque };

    Kind kind = Kind::opaque;
    std::vector<std::optional<std::string>> argv;  ///< For exec.
    std::optional<std::string> target;             ///< The path, host or module; for opaque, the reason.
    Span span;                                     ///< In the screened code, even for an effect of a script it runs.
    std::vector<std::string> via;                  ///< How it was reached, outermost first: "bash -c", "job.sh:3".
    std::string allowed_by;  ///< The policy line without which it would be stopped, if there is one.
};

/// The kind's name in JSON, where `remove` is "delete".
std::string_view name_of(Effect::Kind kind);

/// One widening of the sandbox.
struct Grant {
    enum class Kind {
        read,             ///< A file or a tree.
        write_file,       ///< One file's content. It is created first if it is missing, and removed if unused.
        write_directory,  ///< A whole tree, as renaming and deleting need. Likewise created first if it is missing.
        connect,          ///< HOST or HOST:PORT.
        agent,            ///< The use of the user's keys, through "ssh"'s agent or "gpg"'s. Never the keys themselves.
    };

    Kind kind = Kind::read;
    std::string target;

    auto operator<=>(const Grant&) const = default;
};

/// A reason not to run the code unasked.
struct Finding {
    std::string rule;
    Verdict verdict = Verdict::ask;  ///< Never `allow`.
    std::string message;             ///< Holds the user's text as it is: escape it for a terminal.
    std::string hint;
    Span span;
    /// The path, host or command that the finding is about. "Always" remembers the rule with this subject and the
    /// grants; a finding without a subject (something unknown or unparsed) cannot be remembered.
    std::string subject;
    std::vector<Grant> grants;  ///< What an approval has to open in the sandbox.
    std::string decided_by;     ///< "built-in", or the policy line that set the verdict.
};

struct Report {
    Verdict verdict = Verdict::allow;
    bool read_only = false;   ///< Everything is known, and nothing is changed.
    bool writes_git = false;  ///< A git command that writes was seen, so `.git` has to be writable.
    std::vector<Finding> findings;
    std::vector<Effect> effects;
};

}  // namespace stockade::rules
