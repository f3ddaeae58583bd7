#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "rules/commands/spec.hpp"
#include "rules/value.hpp"

namespace stockade::rules {

/// A command line, split as its program splits it.
struct Invocation {
    struct Flag {
        std::string name;                ///< As written, without a value.
        const FlagSpec* spec = nullptr;  ///< Null if the pack does not list it.
        std::optional<Value> value;      ///< For an unlisted flag, what its value would be if it took one.

        [[nodiscard]] bool is(std::string_view spelling) const;
    };
    struct Operand {
        Value value;
        bool may_be_flag_value = false;  ///< It follows a flag that the pack does not list.
    };

    std::string program;                ///< Without its directory.
    const ProgramSpec* pack = nullptr;  ///< Null for a program that no pack knows.
    const CommandSpec* spec = nullptr;  ///< Of the innermost subcommand that the pack knows. Never null.
    std::vector<Flag> flags;            ///< A `--` counts as one.
    std::vector<Operand> operands;

    [[nodiscard]] bool has(std::string_view flag) const;
    /// The value of the flag's last use; null if there is none.
    [[nodiscard]] const Value* value_of(std::string_view flag) const;
    [[nodiscard]] std::vector<Value> operand_values(std::size_t first = 0) const;
    /// The program and subcommand, as the pack names them: "git stash drop".
    [[nodiscard]] std::string title() const;
};

Invocation parse_invocation(std::string_view program, std::span<const Value> arguments);

}  // namespace stockade::rules
