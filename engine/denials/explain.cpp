#include "engine/denials/explain.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/denials/complaints.hpp"
#include "engine/denials/landlock.hpp"
#include "engine/plan.hpp"
#include "rules/places.hpp"

namespace stockade::engine {
namespace {

using base::is_within;
using executor::Access;
using gate::Denial;
using Cause = Complaint::Cause;
using Intent = Complaint::Intent;

constexpr std::size_t max_explained = 8;

bool exists(const std::string& path) {
    return base::file_type(path) != base::FileType::missing;
}

bool is_within_any(const std::string& path, const std::vector<std::string>& places) {
    return std::any_of(places.begin(), places.end(),
                       [&path](const std::string& place) { return is_within(path, place); });
}

/// Read from the kernel's table, since connecting would be an act that nobody approved.
bool host_listens_on(const std::string& port) {
    constexpr std::size_t max_table_size = 1 << 20;
    const std::string suffix = fmt::format(":{:04X}", std::stoi(port));
    for (const char* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
        const std::string text = base::peek_file(table, max_table_size).value_or("");
        for (const std::string_view row : base::split(text, "\n")) {
            const std::vector<std::string_view> fields = base::split(row, " ");
            if (fields.size() > 3 && fields[1].ends_with(suffix) && fields[3] == "0A") return true;
        }
    }
    return false;
}

class Explainer {
public:
    Explainer(const executor::Spec& spec, const Setup& setup, bool has_mounts)
        : spec_{spec}, context_{setup.context}, policy_{setup.policy}, has_mounts_{has_mounts} {}

    [[nodiscard]] std::optional<Denial> explain(const Complaint& complaint) const {
        if (complaint.cause == Cause::no_system_call) {
            return Denial{.kind = "syscall",
                          .reason = "the sandbox offers no mounts, namespaces, io_uring, BPF or keyrings"};
        }
        if (complaint.cause == Cause::no_network) return explain_network(complaint);
        for (const std::string& subject : complaint.subjects) {
            if (auto denial =
                    complaint.cause == Cause::refused_port ? explain_port(subject) : explain_path(complaint, subject))
                return denial;
        }
        return std::nullopt;
    }

private:
    /// What the host has there is no help.
    [[nodiscard]] bool is_images_own(const std::string& path) const {
        const auto holds_it = [&](std::string_view folder) { return is_within(path, folder); };
        return !spec_.runtime.image.empty() && closest_rule(spec_, path) == nullptr &&
               std::ranges::any_of(rules::system_directories(), holds_it);
    }

    [[nodiscard]] Denial explain_network(const Complaint& complaint) const {
        const std::string host = complaint.subjects.empty() ? "" : complaint.subjects[0];
        if (!spec_.network.allow.empty()) {
            return {.kind = "connect",
                    .target = host,
                    .reason = "hosts are reached only through the proxy in $https_proxy"};
        }
        return {"connect", host, "--allow-host", host.empty() ? "HOST" : host, "the sandbox has no network"};
    }

    [[nodiscard]] std::optional<Denial> explain_port(const std::string& port) const {
        const std::string target = "localhost:" + port;
        const std::vector<std::string>& granted = spec_.network.allow;
        if (std::find(granted.begin(), granted.end(), target) != granted.end() || !host_listens_on(port))
            return std::nullopt;
        return Denial{"connect", target, "--allow-host", target, "the sandbox has a loopback of its own"};
    }

    [[nodiscard]] std::optional<Denial> explain_path(const Complaint& complaint, const std::string& name) const {
        if (name.empty() || name.find('\0') != std::string::npos) return std::nullopt;
        const std::string path =
            base::real_path(base::join_path(context_.cwd, base::expand_home(name, context_.host.home)));
        if (is_within(path, "/dev") || is_within(path, "/proc")) return std::nullopt;
        if (is_images_own(path)) return std::nullopt;
        const executor::PathRule* rule = closest_rule(spec_, path);
        const bool is_there = exists(path);
        if (rule != nullptr && !rule->source.empty()) return explain_replaced(complaint, path, *rule);

        const bool is_hidden = rule == nullptr || rule->access == Access::deny;
        if (!is_hidden && (rule->access == Access::write || complaint.cause == Cause::missing)) return std::nullopt;
        if (complaint.intent == Intent::remove) return explain_removal(path, is_hidden);
        // A mount refuses a write with another error, so this is more likely a file that is not a program.
        if (has_mounts_ && !is_hidden && complaint.cause == Cause::forbidden && complaint.intent == Intent::unclear)
            return std::nullopt;
        // A file that is nowhere can only have been refused to somebody who wanted to create it.
        const bool writes =
            complaint.intent == Intent::write || (complaint.intent == Intent::unclear && (!is_there || !is_hidden));
        const std::string parent{base::parent_path(path)};
        // The folders on the way to the workspace are there inside, so creating a file in one gives another error.
        if (!is_there && complaint.cause == Cause::missing && is_within(context_.workspace, parent))
            return std::nullopt;
        const bool works_outside = writes ? ::access((is_there ? path : parent).c_str(), W_OK) == 0
                                          : is_hidden && ::access(path.c_str(), R_OK) == 0;
        if (!works_outside) return std::nullopt;
        return with_grant({writes ? "write" : "read", path}, is_hidden);
    }

    /// The sandbox has its own /tmp, which only matters if the host's holds what was looked for.
    [[nodiscard]] std::optional<Denial> explain_replaced(const Complaint& complaint, const std::string& path,
                                                         const executor::PathRule& rule) const {
        if (complaint.cause != Cause::missing || path == rule.path) return std::nullopt;
        const bool writes = complaint.intent == Intent::write;
        const std::string needed{writes && !exists(path) ? base::parent_path(path) : std::string_view{path}};
        if (exists(rule.source + needed.substr(rule.path.size()))) return std::nullopt;
        if (complaint.intent == Intent::remove && base::parent_path(path) == rule.path) return std::nullopt;
        if (complaint.intent == Intent::remove) return explain_removal(path, true);
        if (::access(needed.c_str(), writes ? W_OK : R_OK) != 0) return std::nullopt;
        Denial denial = with_grant({writes ? "write" : "read", path}, true);
        if (!denial.flag.empty()) denial.reason = fmt::format("the sandbox has a {} of its own", rule.path);
        return denial;
    }

    /// Removing a file changes its folder, so a grant of the file itself would not do.
    [[nodiscard]] std::optional<Denial> explain_removal(const std::string& path, bool is_hidden) const {
        const std::string parent{base::parent_path(path)};
        if (!exists(path) || ::access(parent.c_str(), W_OK) != 0) return std::nullopt;
        Denial denial = with_grant({"write", path}, is_hidden);
        const executor::PathRule* around = closest_rule(spec_, parent);
        const bool is_open = around != nullptr && around->access == Access::write && around->source.empty();
        if (denial.value != path || is_open) return denial;
        denial = with_grant({"write", parent}, is_hidden);
        denial.target = path;
        return denial;
    }

    [[nodiscard]] bool runs_later(const std::string& path) const {
        const auto entries = rules::protected_workspace_entries();
        const auto holds_it = [&](std::string_view entry) {
            return is_within(path, base::join_path(context_.workspace, entry));
        };
        return std::any_of(entries.begin(), entries.end(), holds_it) || base::contains(path + '/', "/.git/hooks/") ||
               is_within_any(path, policy_.files) || is_within_any(path, rules::startup_paths(context_.host));
    }

    /// No grant is offered for what is closed on purpose, since a program can print any error it likes.
    [[nodiscard]] Denial with_grant(Denial denial, bool is_hidden) const {
        const std::string& path = denial.target;
        const bool writes = denial.kind == "write";
        const auto& denied = policy_.filesystem.deny;
        const auto line =
            std::find_if(denied.begin(), denied.end(), [&](const auto& entry) { return is_within(path, entry.value); });
        const std::size_t git = (path + '/').find("/.git/");
        if (line != denied.end()) {
            denial.reason = fmt::format("{} denies it", line->origin);
        } else if (is_within_any(path, rules::credential_paths(context_.host)) ||
                   is_within(path, context_.host.state_directory())) {
            denial.reason = "it holds credentials or stockade's own records";
        } else if (writes && runs_later(path)) {
            denial.reason = "it decides what runs outside the sandbox";
        } else if (is_within(context_.host.home, path)) {
            denial.reason = "the sandbox hides home; grant a folder in it";
        } else if (is_within(path, context_.workspace) && policy_.mode.value == rules::Mode::read_only) {
            return {denial.kind, path, "--mode", "workspace-write", "the workspace is read-only"};
        } else if (writes && git != std::string::npos) {
            return {denial.kind, path, "--allow-write", path.substr(0, git) + "/.git",
                    ".git is read-only unless a git command that writes was seen"};
        } else {
            return with_path_grant(std::move(denial), is_hidden);
        }
        return denial;
    }

    [[nodiscard]] Denial with_path_grant(Denial denial, bool is_hidden) const {
        denial.flag = "--allow-" + denial.kind;
        denial.value = denial.target;
        denial.reason = is_hidden ? "the sandbox hides it" : "it is read-only in the sandbox";
        if (exists(denial.target)) return denial;
        const std::string parent{base::parent_path(denial.target)};
        if (is_within(context_.host.home, parent)) {
            denial.reason += ", and it has to exist before it can be granted";
        } else {
            denial.value = parent;
        }
        return denial;
    }

    const executor::Spec& spec_;
    const rules::Context& context_;
    const rules::Policy& policy_;
    bool has_mounts_;
};

void withdraw_host_grant(Denial& denial, std::string_view backend) {
    if (denial.kind != "connect") return;
    denial = {
        .kind = "connect", .target = denial.target, .reason = fmt::format("the {} backend reaches no host", backend)};
}

}  // namespace

std::vector<Denial> explain_denials(const executor::Result& result, const executor::Backend& backend,
                                    const executor::Spec& spec, const Setup& setup) {
    std::vector<Denial> denials;
    denials.reserve(result.refusals.size());
    for (const executor::Refusal& refusal : result.refusals) {
        denials.push_back(
            {"connect", refusal.target, refusal.grant.empty() ? "" : "--allow-host", refusal.grant, refusal.reason});
    }
    if (result.exit_code == 0 || result.guarantees.empty()) return denials;

    const bool has_mounts = backend.gives("protected-paths");
    const Explainer explainer{spec, setup, has_mounts};
    for (const std::string* output : {&result.last_errors, &result.err, &result.out}) {
        for (const Complaint& complaint : find_complaints(*output)) {
            std::optional<Denial> denial = explainer.explain(complaint);
            const auto says_as_much = [&denial](const Denial& other) {
                const bool is_same =
                    other.target == denial->target || (!other.flag.empty() && other.grant() == denial->grant());
                return other.kind == denial->kind && (is_same || denial->target.empty());
            };
            if (!denial || std::any_of(denials.begin(), denials.end(), says_as_much)) continue;
            std::erase_if(
                denials, [&denial](const Denial& vague) { return vague.kind == denial->kind && vague.target.empty(); });
            if (denials.size() < result.refusals.size() + max_explained) denials.push_back(std::move(*denial));
        }
    }
    if (!has_mounts) {
        add_landlock_denials(result, denials);
    } else if (!backend.has_proxy()) {
        for (Denial& denial : denials) withdraw_host_grant(denial, backend.name());
    }
    return denials;
}

}  // namespace stockade::engine
