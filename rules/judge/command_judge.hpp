#pragma once

#include <vector>

#include "rules/commands/invocation.hpp"
#include "rules/judge/ledger.hpp"

namespace stockade::rules {

/// Holds command lines to the packs' rules, and to the policy's rules and lists.
class CommandJudge {
public:
    CommandJudge(const Policy& policy, Ledger& ledger);

    /// `is_genuine`: the program comes from the shell, PATH or the system, so that an allowlist's name is meant for it.
    void judge(const Invocation& invocation, std::span<const Value> argv, const Value* input, bool is_genuine);

    /// For statements that reach a client in another way than by its arguments or its input.
    void judge_statements(const Invocation& client, const Value& text);

    /// For a command whose program is not known before the run.
    void judge_unknown(const Value& program);
    /// For code that runs without a name that an allowlist could hold.
    void judge_unnamed(const std::string& description);

private:
    struct Entry {
        const Setting<std::string>* setting;
        Matcher matcher;
    };

    void judge_list(const std::vector<Entry>& entries, std::string_view rule, const Invocation& invocation);
    void raise_unlisted(const std::string& title, const std::string& subject);

    const Policy& policy_;
    Ledger& ledger_;
    std::vector<Entry> allowed_, asked_, denied_;
};

}  // namespace stockade::rules
