#include "engine/pipeline.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/denials/explain.hpp"
#include "engine/environment.hpp"
#include "engine/exposure.hpp"
#include "engine/guard/guard.hpp"
#include "engine/invocation.hpp"
#include "engine/leaving.hpp"
#include "engine/mount_points.hpp"
#include "engine/network/network.hpp"
#include "engine/placeholders.hpp"
#include "engine/plan.hpp"
#include "executor/fallback.hpp"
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

template <typename Item>
void append(std::vector<Item>& list, const std::vector<Item>& more) {
    list.insert(list.end(), more.begin(), more.end());
}

void finish(Guard& guard, RunResult& result) {
    guard.finish();
    append(result.set_aside, guard.quarantine().items());
    append(result.notices, guard.quarantine().notices());
    append(result.notices, guard.quarantine().failures());
}

/// What can be made ready before the decision, since it runs nothing and changes no file.
struct Launchpad {
    Launchpad(const Code& code, const Setup& setup, const RunOptions& options)
        : invocation{make_invocation(code, setup.context.cwd, options.streams)} {
        stand_by(
            setup.context.sandboxed ? executor::backend_named(options.backend) : executor::dangerously_unconfined(),
            setup);
    }

    void stand_by(const executor::Backend& wanted, const Setup& setup) {
        if (std::exchange(backend, &wanted) == &wanted) return;
        sandbox.emplace(invocation.command, sandbox_limits(setup.policy.limits), wanted);
    }

    Invocation invocation;
    const executor::Backend* backend = nullptr;
    std::optional<executor::Standby> sandbox;
};

/// The command gets the caller's own environment. The guard only finishes the work of killed runs.
void launch_unconfined(Launchpad& pad, const Setup& setup, Guard& guard, RunResult& result) {
    executor::Command& command = pad.invocation.command;
    command.environment.insert(setup.policy.env.set.begin(), setup.policy.env.set.end());
    command.environment.emplace("PWD", setup.context.cwd);
    command.environment.insert(setup.context.host.environment.begin(), setup.context.host.environment.end());
    executor::Spec spec{.paths = {{"/", executor::Access::write}}, .limits = sandbox_limits(setup.policy.limits)};
    spec.limits.tmp.reset();
    guard.arm({});
    result.execution = pad.sandbox->run(spec, command);
    append(result.notices, result.execution->notices);
    finish(guard, result);
}

void launch(Launchpad& pad, const Setup& setup, const RunOptions& options, Guard& guard, RunResult& result) {
    // That starts a proxy only to name the host that is refused.
    const bool names_refusals =
        seeks_unknown_host(result.report) && pad.backend->isolation() == executor::Isolation::namespaces;
    const Allowance allowance{result.report.writes_git, result.decision.grants, names_refusals, options.published};
    // First, so that the survey does not find stockade's own folder missing.
    const ScratchLease scratch{scratch_for(setup.context.host, setup.context.workspace)};
    const bool exposes_paths = !pad.backend->gives("protected-paths");
    Allowance reach = allowance;
    reach.writes_git = allowance.writes_git || exposes_paths;
    const Site site = survey(setup, scratch.folders(), reach);
    Plan plan = make_plan(setup, site, allowance);
    if (exposes_paths) watch_exposed_paths(setup, site, pad.backend->name(), plan);
    result.notices = plan.notices;
    note_missing_paths(setup, result.notices);

    git::write_copies(site.git);
    Placeholders placeholders;
    for (const rules::Grant& grant : allowance.grants) placeholders.provide(grant, plan.spec);
    pad.invocation.command.environment.merge(make_environment(setup, site));

    const std::vector<std::string> mount_points = missing_mount_points(plan.spec, setup.context.workspace);
    guard.arm(plan.watchlist);
    result.execution = pad.sandbox->run(plan.spec, pad.invocation.command);
    append(result.notices, result.execution->notices);
    finish(guard, result);
    result.denials = explain_denials(*result.execution, plan.spec, setup);
    if (result.execution->exit_code == 0) keep_made_folders(result.report, placeholders);
    if (!mount_points.empty() && scratch.claim()) remove_mount_points(mount_points);
    scratch.prune();
}

/// A policy's hosts are there for any run, and most need none. A host that this call asks for is the backend's to
/// refuse.
void launch_without_listed_hosts(Launchpad& pad, Setup setup, const RunOptions& options, Guard& guard,
                                 RunResult& result) {
    const std::string origin = setup.policy.network.allow.back().origin;
    const auto is_listed = [](const auto& entry) { return !entry.origin.starts_with("--"); };
    std::erase_if(setup.policy.network.allow, is_listed);
    launch(pad, setup, options, guard, result);
    result.notices.push_back(
        fmt::format("the {} backend has no network, so network.allow ({}) was not applied (see 'stockade doctor')",
                    pad.backend->name(), origin));
}

/// Throws only if nothing ran.
void attempt(Launchpad& pad, const Setup& setup, const RunOptions& options, RunResult& result) {
    Guard guard{setup.context.host.state_directory(), setup.context.workspace};
    try {
        if (!setup.context.sandboxed) {
            launch_unconfined(pad, setup, guard, result);
        } else if (pad.backend->isolation() == executor::Isolation::landlock && !setup.policy.network.allow.empty()) {
            launch_without_listed_hosts(pad, setup, options, guard, result);
        } else {
            launch(pad, setup, options, guard, result);
        }
    } catch (const std::exception& error) {
        if (!result.execution) {
            finish(guard, result);
            throw;
        }
        result.notices.emplace_back(error.what());
    }
}

/// Returns why nothing ran, if nothing did.
std::optional<std::string> execute(Launchpad& pad, const Setup& setup, const RunOptions& options, RunResult& result) {
    const auto attempt_with = [&](const executor::Backend& backend) {
        pad.stand_by(backend, setup);
        attempt(pad, setup, options, result);
    };
    try {
        if (!setup.context.sandboxed) {
            attempt(pad, setup, options, result);
        } else if (const std::optional<std::string> notice = executor::with_backend(options.backend, attempt_with)) {
            result.notices.insert(result.notices.begin(), *notice);
        }
    } catch (const std::exception& error) {
        return error.what();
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

RunResult screen_and_run(const Code& code, const Setup& setup, const RunOptions& options) {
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

}  // namespace

rules::Report check(const Code& code, const Setup& setup) {
    require_gates_for_mode(setup);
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
    if (setup.context.sandboxed) return screen_and_run(code, setup, options);
    if (options.backend != "auto" || !options.published.empty()) {
        throw base::Error{"--backend and --publish mean nothing for a run that leaves the sandbox"};
    }
    return screen_and_run(code, pass_gates(code, setup), options);
}

}  // namespace stockade::engine
