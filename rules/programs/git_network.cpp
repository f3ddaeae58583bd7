// What git needs from outside the sandbox: its remotes, and the user's keys.

#include <fmt/core.h>

#include "base/text.hpp"
#include "rules/commands/matching.hpp"
#include "rules/judge/network.hpp"
#include "rules/pattern.hpp"
#include "rules/programs/connections.hpp"
#include "rules/tools/git_config.hpp"

namespace stockade::rules {
namespace {

using Direction = git::Config::Direction;

std::string subcommand_of(const Invocation& invocation, std::size_t level = 1) {
    return invocation.spec->words.size() > level ? invocation.spec->words[level] : "";
}

git::Config config_of(const Run& run) {
    git::Config config{surroundings_of(run)};
    for (const Invocation::Flag& flag : run.invocation.flags) {
        if (!flag.is("--config") || !flag.value) continue;
        const std::string& text = flag.value->encoded();
        const std::size_t equals = text.find('=');
        config.add(text.substr(0, equals), equals == std::string::npos ? "true" : text.substr(equals + 1));
    }
    return config;
}

bool is_address(std::string_view remote) {
    return remote.find(':') < remote.find('/') && !remote.starts_with("file://");
}

bool is_path(std::string_view remote) {
    return matches_pattern("/*|.|./*|..|../*|file://*", remote);
}

class RemoteJudge {
public:
    explicit RemoteJudge(const Run& run)
        : run_{run},
          cwd_{working_directory(run)},
          config_{config_of(run)},
          direction_{subcommand_of(run.invocation) == "push" ? Direction::push : Direction::fetch} {}

    void judge_default() { judge_name(config_.default_remote(direction_)); }

    void judge_all() {
        const std::vector<std::string> names = config_.remotes();
        if (names.empty()) judge_default();
        for (const std::string& name : names) judge_name(name);
    }

    /// A remote is a URL, a path, or a name whose URL is in the repository's settings.
    void judge(const Value& remote) {
        const std::string& text = remote.encoded();
        const bool is_clone = subcommand_of(run_.invocation) == "clone";
        if (text.starts_with("ext::")) {
            run_.start_shell(remote.slice(5));
        } else if (is_address(text) || is_path(text) || (is_clone && !remote.has_open_gap())) {
            const std::string url = config_.rewritten(text, direction_);
            judge_url(url, url == text ? Named::in_code : Named::in_settings);
        } else {
            judge_name(text);
        }
    }

    void judge_submodules() {
        const Surroundings around = surroundings_of(run_);
        const std::string text = around.read(around.cwd + "/.gitmodules").value_or("");
        bool has_any = false;
        for (const git::ConfigItem& item : git::parse_config(text).value_or(std::vector<git::ConfigItem>{})) {
            if (!item.value || !matches_pattern("submodule.*.url", item.key)) continue;
            has_any = true;
            judge_submodule(config_.value(item.key).value_or(*item.value));
        }
        if (!has_any) judge_address(run_, Value::unknown());
    }

    /// A relative URL starts at the repository's own remote.
    void judge_submodule(const std::string& url) {
        if (url.starts_with('.')) return judge_default();
        const std::string target = config_.rewritten(url, direction_);
        is_address(target) ? judge_url(target, Named::in_settings) : judge_address(run_, Value::unknown());
    }

    /// For `git remote add origin URL && git push origin`.
    void remember(const Value& name, const Value& url) {
        if (name.is_known()) run_.analysis.files.write(note_about(name.encoded()), url, true);
    }

private:
    /// Where git once kept such things, so nothing else is there.
    [[nodiscard]] Location note_about(const std::string& name) const {
        return run_.analysis.files.locate(Value::from_encoded(".git/remotes/" + name), cwd_.path);
    }

    [[nodiscard]] std::vector<std::string> urls_of(const std::string& name) const {
        const std::vector<Files::Version> noted = run_.analysis.files.contents(note_about(name), 0);
        if (noted.empty() || noted[0].is_stored) return config_.urls_of(name, direction_);
        return {config_.rewritten(noted[0].text.encoded(), direction_)};
    }

    /// A name asks whatever it stands for, unless the policy grants its host: the settings only choose the grant.
    void judge_name(const std::string& name) {
        const std::vector<std::string> urls = urls_of(name);
        if (urls.empty()) judge_address(run_, Value::unknown());
        for (const std::string& url : urls) {
            judge_url(url, Named::in_settings);
            if (is_address(url)) continue;
            const std::string path = Value::from_encoded(url).display();
            run_.analysis.ledger.raise(
                {"net.connect", fmt::format("reaches the remote at {}, which needs no network", path), path});
        }
    }

    void judge_url(const std::string& text, Named named) {
        const Value url = Value::from_encoded(text);
        if (!is_address(text)) {
            const Value path = url.slice(text.starts_with("file://") ? 7 : 0);
            run_.analysis.fence.judge(direction_ == Direction::push ? Access::write_tree : Access::read, path, cwd_);
        } else if (base::contains(text, "://")) {
            judge_address(run_, url, named);
        } else {
            // "helper::address" goes wherever the helper takes it.
            const bool has_helper = text.find("::") == text.find(':');
            judge_address(run_, has_helper ? Value::unknown() : remote_host(url).value_or(Value::unknown()), named);
        }
    }

    const Run& run_;
    Directory cwd_;
    git::Config config_;
    Direction direction_;
};

bool has_flag(const Invocation& invocation, std::string_view pattern) {
    return std::any_of(invocation.flags.begin(), invocation.flags.end(),
                       [&](const Invocation::Flag& flag) { return matches_pattern(pattern, flag.name); });
}

bool signs(const Invocation& invocation, const git::Config& config) {
    if (subcommand_of(invocation) != "tag")
        return has_flag(invocation, "-S|--gpg-sign") || config.is_true("commit.gpgsign");
    return has_flag(invocation, "-s|--sign|-u|--local-user") || config.is_true("tag.gpgsign") ||
           (config.is_true("tag.forcesignannotated") && has_flag(invocation, "-m|--message|-F|--file"));
}

}  // namespace

void judge_git_remotes(const Run& run) {
    const Invocation& invocation = run.invocation;
    const std::string subcommand = subcommand_of(invocation);
    const std::vector<Value> operands = invocation.operand_values();
    if (subcommand == "remote" && base::is_one_of(subcommand_of(invocation, 2), {"add", "set-url"})) {
        if (operands.size() > 1) RemoteJudge{run}.remember(operands[0], operands[1]);
    }
    if (!base::is_one_of(subcommand, {"clone", "fetch", "pull", "push", "ls-remote"})) return;
    RemoteJudge remotes{run};
    if (subcommand != "push" && has_flag(invocation, "--all")) {
        remotes.judge_all();
    } else if (has_flag(invocation, "--multiple")) {
        for (const Value& remote : operands) remotes.judge(remote);
    } else if (!operands.empty()) {
        remotes.judge(operands[0]);
    } else if (const Value* named = invocation.value_of("--repo")) {
        remotes.judge(*named);
    } else {
        remotes.judge_default();
    }
}

void judge_implied_git_remotes(const Run& run) {
    const std::string title = run.invocation.title();
    const std::vector<Value> operands = run.invocation.operand_values();
    RemoteJudge remotes{run};
    if (title == "git submodule update") {
        remotes.judge_submodules();
    } else if (title == "git submodule add" && !operands.empty()) {
        remotes.judge_submodule(operands[0].encoded());
    } else if (base::is_one_of(title, {"git remote update", "git remote prune", "git remote show"})) {
        if (operands.empty()) remotes.judge_all();
        for (const Value& name : operands) remotes.judge(name);
    } else if (title == "git lfs") {
        remotes.judge_default();
    } else {
        judge_address(run, Value::unknown());
    }
}

void judge_git_signing(const Run& run) {
    const Invocation& invocation = run.invocation;
    const bool makes_objects = base::is_one_of(
        subcommand_of(invocation), {"commit", "tag", "merge", "pull", "rebase", "cherry-pick", "revert", "am"});
    // Without our sandbox, git reaches the agent as it always does.
    if (!makes_objects || !run.analysis.context.sandboxed || usage_of(invocation).kind == Usage::Kind::plain) return;
    if (has_flag(invocation, "--no-gpg-sign|--no-sign|--abort|--quit|--ff-only|--dry-run|-d|--delete|--verify")) return;
    const git::Config config = config_of(run);
    const std::string signer = config.signer();
    if (!signs(invocation, config) || (signer == "ssh" && lends_ssh_agent(run.analysis.policy))) return;
    run.analysis.ledger.raise({"secrets.borrow-agent",
                               fmt::format("{} signs with your {} agent", invocation.title(), signer),
                               "signing",
                               {{Grant::Kind::agent, signer}}});
}

}  // namespace stockade::rules
