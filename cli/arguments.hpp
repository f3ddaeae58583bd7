#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace stockade::cli {

using Words = std::span<const std::string>;

/// Where an option's value goes. The type says what it is: a switch, a value given once, or one that can be repeated.
using Destination = std::variant<bool*, std::optional<std::string>*, std::vector<std::string>*>;

struct Option {
    std::string_view names;       ///< "--json" or "-w,--workspace".
    std::string_view value_name;  ///< Empty for a switch.
    Destination destination;
    std::string_view help;
};

/// A subcommand's command line, as plain values. That keeps CLI11, which is slow to compile, in one source.
struct Syntax {
    std::string_view name;
    std::string_view synopsis;  ///< The help above the options.
    std::vector<Option> options;
    std::string_view epilogue;  ///< The help below them.
};

/// The words that are not options.
struct Operands {
    std::vector<std::string> plain;
    std::optional<std::vector<std::string>> after_dashes;  ///< All that follows `--`, untouched.
};

/// Fills the options' destinations. Prints the help and returns nothing if it was asked for.
/// Throws base::Error if the words do not fit.
std::optional<Operands> parse_arguments(const Syntax& syntax, Words words);

/// Throws a base::Error that points to the subcommand's help.
[[noreturn]] void throw_usage_error(std::string_view subcommand, std::string_view problem);

}  // namespace stockade::cli
