#include "gate/gate.hpp"

#include <algorithm>
#include <array>
#include <exception>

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

}  // namespace

std::string_view name_of(Outcome outcome) {
    constexpr std::array<std::string_view, 5> names{"allowed", "approved", "remembered", "declined", "denied"};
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

Decision decide(const Request& request, const Approver& approver, const std::string& state_directory) {
    const rules::Verdict verdict = strictest(request.report);
    if (verdict == rules::Verdict::allow) return {.outcome = Outcome::allowed};
    if (verdict == rules::Verdict::deny) return {.outcome = Outcome::denied};

    const GrantStore store{state_directory};
    if (store.covers(request)) return {.outcome = Outcome::remembered, .grants = grants_of(request.report)};
    if (!approver) return declined("it needs approval, and there is nobody to ask");

    Answer answer = Answer::no;
    try {
        answer = approver(request);
    } catch (const std::exception& error) {
        return declined(error.what());
    } catch (...) {
        return declined("the approver failed");
    }
    if (answer == Answer::no) return declined("the approver said no");
    if (answer == Answer::always) store.remember(request);
    return {.outcome = Outcome::approved, .grants = grants_of(request.report)};
}

}  // namespace stockade::gate
