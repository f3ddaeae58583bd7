#include "engine/pipeline.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/denials/explain.hpp"
#include "engine/environment.hpp"
#include "engine/guard/guard.hpp"
#include "engine/invocation.hpp"
#include "engine/network/network.hpp"
#include "engine/placeholders.hpp"
#include "engine/plan.hpp"
#include "gate/audit_log.hpp"

namespace stockade::engine {
namespace {

void require_directory(const std::string& path, std::string_view role) {
    if (path.empty() || base::file_type(path) == base::FileType::directory) return;
    throw base::Error{fmt::format("the {} {} is not a directory", role, path)};
}

void note_missing_paths(const Setup& setup, std::vector<std::string>& notices) {
    for (const auto& entry : setup.policy.filesystem.write) {
        if (base::is_within(entry.value, setup.context.workspace)) continue;
        if (base::file_type(entry.value) != base::FileType::missing) continue;
        notices.push_back(fmt::format("{} ({}) cannot be made writable until it exists", entry.value, entry.origin));
    }
}

void keep_made_folders(const rules::Report& report, Placeholders& placeholders) {
    for (const rules::Effect& effect : report.effects) {
        if (effect.kind == rules::Effect::Kind::write && effect.target) placeholders.keep(*effect.target);
    }
}

void finish(Guard& guard, RunResult& result) {
    guard.finish();
    result.set_aside = guard.quarantine().items();
    const std::vector<std::string>& failures = guard.quarantine().failures();
    result.notices.insert(result.notices.end(), failures.begin(), failures.end());
}

/// What can be made ready before the decision, since it runs nothing and changes no file.
struct Launchpad {
    Launchpad(const Code& code, const Setup& setup, const RunOptions& options)
        : invocation{make_invocation(code, setup.context.cwd, options.streams)},
          sandbox{invocation.command, {.output = setup.policy.limits.output}} {}

    Invocation invocation;
    executor::Standby sandbox;
};

void launch(Launchpad& pad, const Setup& setup, const RunOptions& options, Guard& guard, RunResult& result) {
    const Allowance allowance{result.report.writes_git, result.decision.grants, seeks_unknown_host(result.report),
                              options.published};
    // First, so that the survey does not find stockade's own folder missing.
    const ScratchLease scratch{scratch_for(setup.context.host, setup.context.workspace)};
    const Site site = survey(setup, scratch.folders(), allowance);
    const Plan plan = make_plan(setup, site, allowance);
    result.notices = plan.notices;
    note_missing_paths(setup, result.notices);

    git::write_copies(site.git);
    Placeholders placeholders;
    for (const rules::Grant& grant : allowance.grants) placeholders.provide(grant, plan.spec);
    pad.invocation.command.environment.merge(make_environment(setup, site));

    guard.arm(plan.watchlist);
    result.execution = pad.sandbox.run(plan.spec, pad.invocation.command, options.backend);
    result.notices.insert(result.notices.end(), result.execution->notices.begin(), result.execution->notices.end());
    finish(guard, result);
    result.denials = explain_denials(*result.execution, plan.spec, setup);
    if (result.execution->exit_code == 0) keep_made_folders(result.report, placeholders);
    scratch.prune();
}

/// Returns why nothing ran, if nothing did.
std::optional<std::string> execute(Launchpad& pad, const Setup& setup, const RunOptions& options, RunResult& result) {
    std::optional<Guard> guard;
    try {
        guard.emplace(setup.context.host.state_directory(), setup.context.workspace);
        launch(pad, setup, options, *guard, result);
    } catch (const std::exception& error) {
        if (!result.execution) {
            if (guard) finish(*guard, result);
            return error.what();
        }
        result.notices.emplace_back(error.what());
    }
    return std::nullopt;
}

gate::Ending ending_of(const RunResult& result, const std::optional<std::string>& error) {
    gate::Ending ending{.status = "error"};
    if (result.execution) {
        const executor::Result& execution = *result.execution;
        ending = {std::string{result.status()}, execution.exit_code, execution.wall_time, execution.backend};
    }
    ending.denials = result.denials;
    if (error) ending.notes.push_back(*error);
    for (const SetAside& item : result.set_aside) {
        ending.notes.push_back(fmt::format("set aside {} as {}", item.what, item.kept_at));
    }
    return ending;
}

}  // namespace

rules::Report check(const Code& code, const Setup& setup) {
    require_supported_mode(setup.policy);
    return rules::screen(code.text, code.language, setup.policy, setup.context, code.is_file ? code.name : "");
}

std::string_view RunResult::status() const {
    if (!execution) return decision.outcome == gate::Decision::Outcome::denied ? "denied" : "declined";
    switch (execution->status) {
        case executor::Result::Status::signaled: return "signaled";
        case executor::Result::Status::timeout: return "timeout";
        case executor::Result::Status::limit: return "limit";
        case executor::Result::Status::exited: break;
    }
    return "exited";
}

RunResult run(const Code& code, const Setup& setup, const RunOptions& options) {
    const rules::Context& context = setup.context;
    require_directory(context.workspace, "workspace");
    require_directory(context.cwd, "working directory");

    Launchpad pad{code, setup, options};
    gate::Request request{code.text, code.language, code.name, context.cwd, context.workspace, check(code, setup)};
    gate::AuditLog log{context.host, credential_values(setup)};
    RunResult result{.decision = gate::decide(request, options.approver, context.host.state_directory())};
    const std::string id = log.record(request, result.decision);
    result.report = std::move(request.report);
    if (!result.decision.may_run()) return result;

    const std::optional<std::string> error = execute(pad, setup, options, result);
    const gate::Ending ending = ending_of(result, error);
    try {
        log.record(id, ending);
    } catch (const base::Error& failure) {
        result.notices.emplace_back(failure.what());
    }
    if (error) throw base::Error{base::join(ending.notes, "; ")};
    return result;
}

}  // namespace stockade::engine
