#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/subcommands.hpp"
#include "gate/diagnostics.hpp"
#include "gate/grant_store.hpp"
#include "gate/json.hpp"

namespace stockade::cli {
namespace {

using Entries = std::vector<gate::RememberedGrant>;

constexpr std::string_view grants_synopsis = R"(Lists or revokes what was approved with "always", in all workspaces.

Usage: stockade grants list [--json]
       stockade grants revoke [--json] (ID... | --all)
)";

constexpr std::string_view grants_epilogue = R"(Examples:
  stockade grants list
  stockade grants revoke 3fa9c1d27b
)";

std::string render_entries(const Entries& entries) {
    std::string text;
    for (const gate::RememberedGrant& entry : entries) {
        text += fmt::format("{}  {} [{}]\n    in {}\n", entry.id(), base::printable(entry.subject),
                            base::printable(entry.rule),
                            entry.workspace.empty() ? "runs without a workspace" : base::printable(entry.workspace));
        for (const rules::Grant& grant : entry.grants) text += fmt::format("    may {}\n", gate::describe(grant));
    }
    return text;
}

std::string entries_json(const Entries& entries) {
    boost::json::array list;
    for (const gate::RememberedGrant& entry : entries) {
        boost::json::object object = gate::to_json(entry);
        object["id"] = entry.id();
        list.push_back(std::move(object));
    }
    return gate::json_line({{"schema", gate::json_schema}, {"remembered", std::move(list)}});
}

}  // namespace

int grants_command(Words words) {
    bool json = false;
    bool all = false;
    const Syntax syntax{"grants",
                        grants_synopsis,
                        {{"--json", "", &json, "Print what is remembered, or is left, as one JSON object"},
                         {"--all", "", &all, "Revoke everything"}},
                        grants_epilogue};
    const std::optional<Operands> operands = parse_arguments(syntax, words);
    if (!operands) return 0;

    const std::vector<std::string>& plain = operands->plain;
    const bool lists = plain.size() == 1 && plain.front() == "list" && !all;
    const bool revokes = !plain.empty() && plain.front() == "revoke" && all == (plain.size() == 1);
    if ((!lists && !revokes) || operands->after_dashes) {
        throw_usage_error(syntax.name, "give list, revoke ID... or revoke --all");
    }

    const gate::GrantStore store{base::Host::current().state_directory()};
    if (revokes) {
        std::vector<std::string> ids{plain.begin() + 1, plain.end()};
        for (const gate::RememberedGrant& entry : all ? store.list() : Entries{}) ids.push_back(entry.id());
        store.revoke(ids);
    }
    if (json) {
        print(entries_json(store.list()));
    } else if (lists) {
        const Entries entries = store.list();
        if (entries.empty()) tell("nothing is remembered");
        print(render_entries(entries));
    }
    return 0;
}

}  // namespace stockade::cli
