#pragma once

#include <span>
#include <string>
#include <string_view>

#include "gate/palette.hpp"
#include "rules/report.hpp"

namespace stockade::gate {

/// Findings as a compiler would print them. `name` says where `code` came from. All of the user's text is escaped.
///
///     job.sh:2:1: ask: deletes src and all that is in it [fs.delete-recursive]
///         2 | rm -rf src
///           | ^~~~~~~~~~
///           = hint: ...
std::string render_findings(std::span<const rules::Finding> findings, std::string_view code, std::string_view name,
                            const Palette& palette);

/// The effects under the code that they come from, then the findings, each with the policy line that decided.
///
///     job.sh:1:1: effects
///         1 | bash -c 'touch ~/notes/a'
///           | ^~~~~~~~~~~~~~~~~~~~~~~~~
///           = exec: touch /home/dev/notes/a (via bash -c)
///           = write: /home/dev/notes/a (via bash -c; allowed by policy.toml:3)
std::string render_explanation(const rules::Report& report, std::string_view code, std::string_view name,
                               const Palette& palette);

/// All of the code, escaped, each line behind its number.
std::string render_code(std::string_view code, const Palette& palette);

/// What a grant opens, in words, escaped.
std::string describe(const rules::Grant& grant);

}  // namespace stockade::gate
