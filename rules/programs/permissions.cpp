#include <algorithm>

#include <fmt/core.h>

#include "rules/judge/path_kinds.hpp"
#include "rules/places.hpp"
#include "rules/programs/programs.hpp"

namespace stockade::rules {

/// Adds to the pack's description that the old modes and owners of a whole home or system cannot be restored.
Value run_chmod(const Run& run) {
    const auto directories = system_directories();
    for (const Value& path : run.invocation.has("-R") ? run.invocation.operand_values() : std::vector<Value>{}) {
        Location tree = run.analysis.files.locate(path, run.process.cwd.path);
        if (is_everything_in_base(tree)) tree.rest = {};
        const auto holds = [&tree](std::string_view place) { return may_contain(tree, place); };
        if (!tree.is_exact() || run.analysis.fence.is_in_workspace(tree)) continue;
        if (holds(run.analysis.context.host.home) || std::any_of(directories.begin(), directories.end(), holds)) {
            run.analysis.ledger.raise(
                {"fs.wipe-permissions", fmt::format("{} changes everything in {}", run.invocation.program, tree.base)});
        }
    }
    return run_described(run);
}

}  // namespace stockade::rules
