#include "engine/pipeline.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/denials/explain.hpp"
#include "engine/denials/separation.hpp"
#include "engine/gatehouse.hpp"
#include "engine/groundwork.hpp"
#include "engine/guard/guard.hpp"
#include "engine/invocation.hpp"
#include "engine/leaving.hpp"
#include "engine/network/network.hpp"
#include "engine/preview/draft.hpp"
#include "engine/preview/eligibility.hpp"
#include "executor/fallback.hpp"

namespace stockade::engine {
namespace {

void finish(Guard& guard, RunResult& result) {
    guard.finish();
    guard.hand_over(result.set_aside, result.notices);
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

void launch(Launchpad& pad, const Setup& setup, const RunOptions& options, Guard& guard, RunResult& result,
            PreviewDraft* draft) {
    // That starts a proxy only to name the host that is refused.
    const bool names_refusals =
        seeks_unknown_host(result.report) && !result.decision.is_preview && pad.backend->has_proxy();
    const Allowance allowance{result.report.writes_git, result.decision.grants, names_refusals, options.published};
    Groundwork groundwork{setup, allowance, *pad.backend,
                          draft != nullptr ? draft->overlays() : std::vector<executor::Overlay>{}};
    const Plan& plan = groundwork.plan();
    result.notices = plan.notices;
    pad.invocation.command.environment.insert(groundwork.environment().begin(), groundwork.environment().end());

    if (draft != nullptr) {
        guard.arm(draft->begin(plan));
    } else {
        guard.arm(plan.watchlist);
    }
    result.execution = pad.sandbox->run(plan.spec, pad.invocation.command);
    append(result.notices, result.execution->notices);
    finish(guard, result);
    result.denials = explain_denials(*result.execution, *pad.backend, plan.spec, setup);
    if (result.execution->exit_code == 0) groundwork.keep_made_folders(result.report);
    groundwork.clear_up();
}

/// Throws only if nothing ran.
void attempt(Launchpad& pad, const Setup& setup, const RunOptions& options, RunResult& result,
             PreviewDraft* draft = nullptr) {
    Guard guard{setup.context.host.state_directory(), setup.context.workspace};
    try {
        if (!setup.context.sandboxed) {
            launch_unconfined(pad, setup, guard, result);
        } else {
            launch(pad, setup, options, guard, result, draft);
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
std::optional<std::string> execute(Launchpad& pad, const Code& code, const Setup& setup, const RunOptions& options,
                                   RunResult& result) {
    const auto attempt_with = [&](const executor::Backend& backend) {
        pad.stand_by(backend, setup);
        attempt(pad, setup, options, result);
    };
    try {
        if (result.decision.is_preview || options.staging != Staging::direct) {
            PreviewDraft draft{setup, result.decision.is_preview};
            attempt(pad, draft.setup(), options, result, &draft);
            draft.finish(code, result);
        } else if (!setup.context.sandboxed) {
            attempt(pad, setup, options, result);
        } else if (const std::optional<std::string> notice = executor::with_backend(options.backend, attempt_with)) {
            result.notices.insert(result.notices.begin(), *notice);
        }
    } catch (const std::exception& error) {
        return error.what();
    }
    return std::nullopt;
}

RunResult screen_and_run(const Code& code, const Setup& setup, const RunOptions& options) {
    const rules::Context& context = setup.context;
    require_directories(context);

    Launchpad pad{code, setup, options};
    gate::Request request{code.text, code.language, code.name, context.cwd, context.workspace, check(code, setup)};
    request.is_preview = options.staging == Staging::preview;
    request.offers_preview = options.offers_preview && !request.is_preview && options.published.empty() &&
                             request.report.verdict == rules::Verdict::ask && !obstacle_to_overlay(setup, options);
    Gatehouse gatehouse{setup};
    RunResult result;
    const std::string id = gatehouse.admit(std::move(request), options.approver, result);
    if (!result.decision.may_run()) return result;

    const std::optional<std::string> error = execute(pad, code, setup, options, result);
    if (context.sandboxed) note_abandoned_jobs(code, result);
    const std::vector<std::string> notes = gatehouse.record(id, result, error);
    if (error) throw base::Error{base::join(notes, "; ")};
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
    if (options.staging != Staging::direct) {
        const std::optional<std::string> obstacle = obstacle_to_overlay(setup, options);
        if (obstacle) throw base::Error{"cannot preview: " + *obstacle};
    }
    if (setup.context.sandboxed) return screen_and_run(code, setup, options);
    if (options.backend != "auto" || !setup.image.empty() || !options.published.empty()) {
        throw base::Error{"--backend, --image and --publish mean nothing for a run that leaves the sandbox"};
    }
    return screen_and_run(code, pass_gates(code, setup), options);
}

}  // namespace stockade::engine
