#include "gate/gate.hpp"

#include <algorithm>
#include <array>
#include <exception>

#include "base/path.hpp"
#include "gate/grant_store.hpp"

namespace stockade::gate {
namespace {

using Outcome = Decision::Outcome;

/// Not the report's verdict alone, so that a report at odds with its findings fails closed.
rules::Verdict strictest(const rules::Report& report) {
    rules::Verdict verdict = report.verdict;
    for (const rules::Finding& finding : report.findings) verdict = std::max(verdict, finding.verdict);
    return verdict;
}

Decision declined(std::string reason) {
    return {.outcome = Outcome::declined, .reason = std::move(reason)};
}

Decision weigh(const Request& request, const Approver& approver, const std::string& state_directory) {
    const rules::Verdict verdict = strictest(request.report);
    if (verdict == rules::Verdict::allow) return {.outcome = Outcome::allowed};
    if (verdict == rules::Verdict::deny) return {.outcome = Outcome::denied};

    const GrantStore store{state_directory};
    if (store.covers(request)) return {.outcome = Outcome::remembered};
    if (!approver) return declined("it needs approval, and there is nobody to ask");

    Answer answer = Answer::no;
    try {
        answer = approver(request);
    } catch (const QuestionPassedOn& note) {
        return {.outcome = Outcome::declined, .reason = note.what(), .is_passed_on = true};
    } catch (const std::exception& error) {
        return declined(error.what());
    } catch (...) {
        return declined("the approver failed");
    }
    if (answer == Answer::no) return declined("the approver said no");
    if (answer == Answer::preview) {
        return request.offers_preview ? Decision{.outcome = Outcome::previewed} : declined("it cannot be previewed");
    }
    // Whoever approved a preview has not been shown all that a direct run would be granted.
    if (answer == Answer::always && !request.is_preview) store.remember(request);
    return {.outcome = Outcome::approved};
}

std::vector<rules::Grant> granted(const Request& request, bool is_preview) {
    std::vector<rules::Grant> grants = grants_of(request.report);
    if (is_preview)
        std::erase_if(grants, [&](const auto& grant) { return !holds_in_preview(grant, request.workspace); });
    return grants;
}

}  // namespace

std::string_view name_of(Outcome outcome) {
    constexpr std::array<std::string_view, 6> names{"allowed",   "approved", "remembered",
                                                    "previewed", "declined", "denied"};
    return names.at(static_cast<std::size_t>(outcome));
}

std::vector<rules::Grant> grants_of(const rules::Report& report) {
    std::vector<rules::Grant> grants;
    for (const rules::Finding& finding : report.findings) {
        grants.insert(grants.end(), finding.grants.begin(), finding.grants.end());
    }
    std::sort(grants.begin(), grants.end());
    grants.erase(std::unique(grants.begin(), grants.end()), grants.end());
    return grants;
}

bool holds_in_preview(const rules::Grant& grant, const std::string& workspace) {
    using Kind = rules::Grant::Kind;
    const bool writes = grant.kind == Kind::write_file || grant.kind == Kind::write_directory;
    return grant.kind == Kind::read || (writes && base::is_within(grant.target, workspace));
}

std::vector<rules::Grant> grants_of(const Request& request) {
    return granted(request, request.is_preview);
}

Decision decide(const Request& request, const Approver& approver, const std::string& state_directory) {
    Decision decision = weigh(request, approver, state_directory);
    decision.is_preview = request.is_preview || decision.outcome == Outcome::previewed;
    if (decision.may_run() && decision.outcome != Outcome::allowed)
        decision.grants = granted(request, decision.is_preview);
    return decision;
}

}  // namespace stockade::gate
