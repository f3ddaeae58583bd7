#include "engine/session/enclosure.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <mutex>
#include <thread>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/path.hpp"
#include "engine/denials/explain.hpp"
#include "engine/groundwork.hpp"
#include "engine/guard/guard.hpp"
#include "engine/guard/tripwire.hpp"
#include "engine/session/activity_notes.hpp"
#include "executor/fallback.hpp"

namespace stockade::engine {
namespace {

bool has_rule(const executor::Spec& spec, const executor::PathRule& rule) {
    return std::ranges::any_of(spec.paths, [&](const executor::PathRule& other) {
        return other.path == rule.path && other.access == rule.access && other.source == rule.source;
    });
}

/// The directory that the session was opened in may have been removed since, by its code or by a restore.
std::string first_directory(const rules::Context& context) {
    if (base::file_type(context.cwd) == base::FileType::directory) return context.cwd;
    return context.workspace.empty() ? "/" : context.workspace;
}

}  // namespace

class Enclosure::Parts {
public:
    Parts(const Setup& given, const Allowance& allowed, const executor::Backend& chosen)
        : setup{given}, allowance{allowed}, backend{chosen.name()} {
        guard.emplace(setup.context.host.state_directory(), setup.context.workspace);
        groundwork.emplace(setup, allowance, chosen);
        arm();
        try {
            sandbox.emplace(groundwork->plan().spec, first_directory(setup.context), chosen);
        } catch (...) {
            guard->stand_down();
            throw;
        }
        environment = sandbox->environment(groundwork->environment());
        notices = groundwork->plan().notices;
        append(notices, sandbox->notices());
        activity.emplace(*sandbox, mutex, [this] { return guard && !is_tripped(); });
    }

    void arm() {
        guard->arm(groundwork->plan().watchlist);
        tripwire = Tripwire{groundwork->plan(), guard->baseline()};
        was_tripped = false;
    }

    void catch_up(RunResult& result) {
        if (guard && is_tripped()) plan_again(activity->has_been_still(), result);
    }

    void pass_on_notices(RunResult& result) {
        for (std::string& notice : std::exchange(notices, {})) {
            if (std::ranges::count(result.notices, notice) == 0) result.notices.push_back(std::move(notice));
        }
    }

    /// The tripwire itself tells of a change only once.
    bool is_tripped() { return was_tripped = was_tripped || tripwire.is_tripped(); }

    /// The sandbox is paused meanwhile, or what it planted after the review would pass for the user's.
    void plan_again(bool is_users_doing, RunResult& result) {
        try {
            if (!is_paused) sandbox->pause();
            if (is_users_doing) guard->stand_down();
            finish_guard(result);
            guard.emplace(setup.context.host.state_directory(), setup.context.workspace);
            const executor::Spec before = groundwork->plan().spec;
            groundwork->lay(setup, allowance);
            apply_changes(before);
            arm();
            if (!is_paused) sandbox->resume();
            activity->note_soon();
        } catch (const std::exception& error) {
            if (!sandbox->has_ended()) failure = error.what();
            end(result);
        }
    }

    void apply_changes(const executor::Spec& before) {
        const executor::Spec& spec = groundwork->plan().spec;
        const bool has_mounts = sandbox->backend().gives("protected-paths");
        std::vector<executor::PathRule> rules = spec.paths;
        // A folder's rule would cover those below it.
        std::ranges::stable_sort(rules, {}, &executor::PathRule::path);
        std::vector<std::string> opened;
        for (const executor::PathRule& rule : rules) {
            const bool is_narrower = narrows(rule, spec);
            if (is_narrower && !has_mounts && rule.access == executor::Access::read) continue;  // The guard's job.
            const auto holds_it = [&](const std::string& folder) { return base::is_within(rule.path, folder); };
            const bool is_lost =
                std::ranges::any_of(opened, holds_it) || (is_narrower && tripwire.has_changed(rule.path));
            if ((has_rule(before, rule) && !is_lost) || base::file_type(rule.path) == base::FileType::missing) continue;
            // Landlock cannot open what the plan has come to show, such as git's settings after `git init`. Only a
            // grant is worth a new sandbox.
            if (!has_mounts && !is_widening && rule.access != executor::Access::deny) continue;
            if (!sandbox->add_rule(rule)) {
                throw base::Error{
                    fmt::format("only a new sandbox could {} {}", is_narrower ? "protect" : "open", rule.path)};
            }
            opened.push_back(rule.path);
        }
        if (spec.network.credentials.size() != before.network.credentials.size()) {
            throw base::Error{"only a new sandbox could be lent a credential"};
        }
        for (const std::string& host : spec.network.allow) {
            if (std::ranges::count(before.network.allow, host) == 0 && !sandbox->allow_host(host)) {
                throw base::Error{fmt::format("only a new sandbox could reach {}", host)};
            }
        }
    }

    /// The kernel kills for memory a moment before the warden ends the sandbox for it.
    std::string limit_behind(const executor::Result& execution) {
        const bool may_be_memory = execution.exit_code == 128 + SIGKILL && setup.policy.limits.memory;
        for (int waits = 0; may_be_memory && waits < 25 && !sandbox->has_ended(); ++waits) {
            std::this_thread::sleep_for(std::chrono::milliseconds{10});
        }
        return sandbox->limit_hit();
    }

    void finish_guard(RunResult& result) {
        if (!guard) return;
        guard->finish();
        guard->hand_over(result.set_aside, result.notices);
        guard.reset();
    }

    void end(RunResult& result) {
        sandbox->end();
        finish_guard(result);
    }

    const Setup setup;
    Allowance allowance;
    const std::string backend;
    base::Environment environment;

    std::mutex mutex;
    std::optional<Guard> guard;  ///< Absent once the sandbox has been ended.
    std::optional<Groundwork> groundwork;
    std::optional<executor::LiveSandbox> sandbox;
    Tripwire tripwire;
    std::vector<std::string> notices;  ///< Those that nobody has seen.
    std::string failure;               ///< Why it could not be kept.
    bool is_widening = false;          ///< Whether the next plan has grants that this sandbox lacks.
    bool is_paused = false, is_closed = false, was_tripped = false;
    std::optional<ActivityNotes> activity;  ///< Last, since it uses the rest.
};

Enclosure::Enclosure(const Setup& setup, const Allowance& allowance, const std::string& backend) {
    const std::optional<std::string> notice = executor::with_backend(
        backend, [&](const executor::Backend& chosen) { parts_ = std::make_unique<Parts>(setup, allowance, chosen); });
    if (notice) parts_->notices.insert(parts_->notices.begin(), *notice);
}

Enclosure::~Enclosure() {
    RunResult unseen;
    close(unseen);
}

executor::LiveSandbox& Enclosure::sandbox() const {
    return *parts_->sandbox;
}

const base::Environment& Enclosure::environment() const {
    return parts_->environment;
}

const std::string& Enclosure::backend() const {
    return parts_->backend;
}

void Enclosure::catch_up(RunResult& result) {
    const std::lock_guard lock{parts_->mutex};
    // Now, or a first call that runs in a sibling would not say that this sandbox is a weaker one.
    parts_->pass_on_notices(result);
    parts_->catch_up(result);
}

void Enclosure::review(const Setup& setup, RunResult& result) {
    Parts& parts = *parts_;
    const std::lock_guard lock{parts.mutex};
    parts.pass_on_notices(result);
    if (parts.guard) parts.activity->note_soon();
    if (parts.guard && parts.is_tripped()) parts.plan_again(false, result);
    if (!result.execution) return;

    executor::Result& execution = *result.execution;
    execution.backend = parts.backend;
    execution.guarantees = parts.sandbox->guarantees();
    execution.refusals = parts.sandbox->take_refusals();
    if (execution.exit_code == 0) {
        parts.groundwork->keep_made_folders(result.report);
    } else if (std::string limit = parts.limit_behind(execution); !limit.empty()) {
        execution.status = executor::Result::Status::limit;
        execution.limit = std::move(limit);
    }
    result.denials = explain_denials(execution, parts.sandbox->backend(), parts.groundwork->plan().spec, setup);
}

void Enclosure::end_burst() {
    const std::lock_guard lock{parts_->mutex};
    parts_->activity->settle();
}

void Enclosure::widen(const Allowance& allowance, RunResult& result) {
    const std::lock_guard lock{parts_->mutex};
    if (!parts_->guard) return;
    parts_->allowance = allowance;
    parts_->is_widening = true;
    parts_->plan_again(parts_->activity->has_been_still(), result);
    parts_->is_widening = false;
}

void Enclosure::pause(RunResult& result) {
    Parts& parts = *parts_;
    const std::lock_guard lock{parts.mutex};
    parts.catch_up(result);
    if (parts.is_paused || parts.sandbox->has_ended()) return;
    parts.sandbox->pause();
    parts.is_paused = true;
    if (parts.is_tripped()) parts.plan_again(false, result);
    parts.activity->note();
}

void Enclosure::resume(RunResult& result) {
    Parts& parts = *parts_;
    const std::lock_guard lock{parts.mutex};
    parts.catch_up(result);
    if (!std::exchange(parts.is_paused, false) || parts.sandbox->has_ended()) return;
    parts.sandbox->resume();
    parts.activity->note();
}

std::optional<std::string> Enclosure::ending() const {
    const std::lock_guard lock{parts_->mutex};
    if (!parts_->sandbox->has_ended()) return std::nullopt;
    if (!parts_->failure.empty()) return parts_->failure;
    const std::string limit = parts_->sandbox->limit_hit();
    return limit.empty() ? "the sandbox ended unexpectedly" : fmt::format("the sandbox reached its {} limit", limit);
}

void Enclosure::close(RunResult& result) {
    const std::lock_guard lock{parts_->mutex};
    if (std::exchange(parts_->is_closed, true)) return;
    try {
        if (parts_->guard && parts_->is_tripped() && parts_->activity->has_been_still())
            parts_->plan_again(true, result);
        parts_->end(result);
        parts_->groundwork->clear_up();
    } catch (const std::exception& error) {
        result.notices.emplace_back(error.what());
    }
}

bool Enclosure::is_closed() const {
    const std::lock_guard lock{parts_->mutex};
    return parts_->is_closed;
}

}  // namespace stockade::engine
