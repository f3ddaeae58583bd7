#include <unistd.h>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/learn.hpp"
#include "cli/line_reader.hpp"
#include "cli/screening_flags.hpp"
#include "cli/subcommands.hpp"
#include "cli/widenings.hpp"
#include "gate/json.hpp"
#include "rules/policy/trust.hpp"

namespace stockade::cli {
namespace {

namespace json = boost::json;

constexpr std::string_view policy_synopsis =
    R"(Works on policies. The workspace's stockade.toml can widen the policy only while you trust its exact content.

Usage: stockade policy trust [OPTIONS]     Show what it widens, and trust it; on a terminal, ask first
       stockade policy untrust [OPTIONS]   Take that back
       stockade policy learn [OPTIONS]     Print a diff that grants what the sandbox has refused here
)";

constexpr std::string_view policy_epilogue = R"(Exit status: 0 done, 1 you said no, 2 error.

Examples:
  stockade policy trust --dry-run
  stockade policy trust -w ~/project
  stockade policy learn > grants.diff && git apply grants.diff && stockade policy trust
)";

struct PolicyCommandFlags {
    ScreeningFlags screening;
    bool dry_run = false;
};

/// The sandbox hides the records of trust, so this is not the boundary. It keeps a record that nobody outside would
/// read from passing for success.
void refuse_in_sandbox(const base::Host& host) {
    if (host.variable("STOCKADE_SANDBOX")) {
        throw base::Error{"trust cannot be changed from inside the sandbox: ask the user to run this command"};
    }
}

bool user_agrees() {
    constexpr std::size_t max_answer_size = 64;
    print_to_stderr("Trust it? [y/N] ");
    LineReader input{STDIN_FILENO, max_answer_size};
    while (input.fill()) {
        if (const auto line = input.next())
            return base::is_one_of(base::to_lower(base::trim(line->text)), {"y", "yes"});
    }
    return false;
}

std::string render_widenings(const rules::Entries& entries, const std::string& path) {
    if (entries.empty()) return fmt::format("{} widens nothing.\n", path);
    std::string text = fmt::format("With trust, {} can widen the policy by:\n", path);
    for (const auto& entry : entries) {
        text += fmt::format("  {}: {}\n", base::printable(entry.origin), base::printable(entry.value));
    }
    return text;
}

std::string trust_json(const rules::Entries& entries, bool is_trusted) {
    json::array list;
    for (const auto& entry : entries) list.push_back(json::object{{"setting", entry.value}, {"source", entry.origin}});
    return gate::json_line({{"schema", gate::json_schema}, {"trusted", is_trusted}, {"widens", std::move(list)}});
}

int trust(const PolicyCommandFlags& flags, const rules::Context& context) {
    // Read once: what is shown is what is trusted, even if the file changes while the user reads.
    const rules::PolicyChain chain = rules::read_workspace_policy(context);
    rules::Context elsewhere = context;
    elsewhere.workspace.clear();
    const rules::Entries entries = widenings(chain, rules::load_policy({}, elsewhere));

    const bool is_text = !flags.screening.json;
    const std::string path = base::printable(rules::workspace_policy_path(context));
    const std::string summary = render_widenings(entries, path);
    const bool asks = !flags.dry_run && ::isatty(STDIN_FILENO) == 1 && !rules::is_trusted(chain, context);
    if (asks) {
        print_to_stderr(summary);
    } else if (is_text) {
        print(summary);
    }
    const bool is_declined = asks && !user_agrees();
    if (!flags.dry_run && !is_declined) rules::trust_policy(chain, context);

    const bool is_trusted = rules::is_trusted(chain, context);
    if (is_text) {
        print(is_trusted ? "It is trusted until it changes.\n" : "It is not trusted, so it can only tighten.\n");
    } else {
        print(trust_json(entries, is_trusted));
    }
    return is_declined ? 1 : 0;
}

int untrust(const PolicyCommandFlags& flags, const rules::Context& context) {
    const bool was_trusted = rules::untrust_workspace_policy(context);
    if (flags.screening.json) {
        print(gate::json_line({{"schema", gate::json_schema}, {"trusted", false}}));
    } else {
        print(fmt::format("{} {} trusted.\n", base::printable(rules::workspace_policy_path(context)),
                          was_trusted ? "is no longer" : "was not"));
    }
    return 0;
}

int learn(const PolicyCommandFlags& flags, const base::Host& host) {
    const engine::Options options = flags.screening.engine_options(host);
    const engine::Setup setup = engine::prepare(options, host);
    const bool names_file = options.policy.policy && !rules::is_builtin_policy(*options.policy.policy);
    if (!names_file && setup.context.workspace.empty())
        throw base::Error{"there is no workspace here: name a policy with --policy"};
    const std::string diff = learned_diff(setup, names_file ? rules::resolve_argument(*options.policy.policy, host)
                                                            : rules::workspace_policy_path(setup.context));
    print(flags.screening.json ? gate::json_line({{"schema", gate::json_schema}, {"diff", diff}}) : diff);
    tell(diff.empty() ? "the audit log holds no denial from this workspace that the policy could grant and does not"
                      : "review each line: the code that ran chose what to try, and which errors to print");
    return 0;
}

}  // namespace

int policy_command(Words words) {
    PolicyCommandFlags flags;
    Syntax syntax{"policy", policy_synopsis, flags.screening.options_named({"--json", "--workspace", "--policy"}),
                  policy_epilogue};
    syntax.options.push_back({"--dry-run", "", &flags.dry_run, "With trust: only show, and change nothing"});
    const std::optional<Operands> operands = parse_arguments(syntax, words);
    if (!operands) return 0;

    const std::string action = operands->plain.size() == 1 && !operands->after_dashes ? operands->plain.front() : "";
    if (!base::is_one_of(action, {"trust", "untrust", "learn"}) || (flags.dry_run && action != "trust") ||
        (flags.screening.policy && action != "learn")) {
        throw_usage_error(syntax.name, "give trust [--dry-run], untrust or learn [--policy FILE]");
    }

    const base::Host host = base::Host::current();
    if (action == "learn") return learn(flags, host);
    if (!flags.dry_run) refuse_in_sandbox(host);
    const rules::Context context = engine::prepare(flags.screening.engine_options(host), host).context;
    return action == "trust" ? trust(flags, context) : untrust(flags, context);
}

}  // namespace stockade::cli
