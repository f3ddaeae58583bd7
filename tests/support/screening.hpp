#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.hpp"
#include "rules/screen.hpp"

namespace stockade::tests {

/// The user /home/dev in /home/dev/project. Neither has to exist.
inline rules::Context made_up_context() {
    return {.host = {.home = "/home/dev"},
            .workspace = "/home/dev/project",
            .cwd = "/home/dev/project",
            .private_tmp = "/nonexistent"};
}

inline rules::Report screen_bash(const std::string& code, const rules::Policy& policy = {},
                                 const rules::Context& context = made_up_context()) {
    return rules::screen(code, rules::Language::bash, policy, context);
}

/// The ids of the findings, sorted and joined by spaces; empty if the code is allowed.
inline std::string rules_of(const rules::Report& report) {
    std::vector<std::string> ids;
    for (const rules::Finding& finding : report.findings) {
        if (std::find(ids.begin(), ids.end(), finding.rule) == ids.end()) ids.push_back(finding.rule);
    }
    std::sort(ids.begin(), ids.end());
    return base::join(ids, " ");
}

}  // namespace stockade::tests
