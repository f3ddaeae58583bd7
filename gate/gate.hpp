#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.hpp"
#include "rules/screen.hpp"

namespace stockade::gate {

/// What is put to an approver.
struct Request {
    std::string code;
    rules::Language language = rules::Language::bash;
    std::string name;  ///< Where the code came from, for diagnostics: a file name, "<command>" or "<stdin>".
    std::string cwd;
    std::string workspace;
    rules::Report report;
    bool lasts_for_session = false;  ///< Whether what an approval opens stays open after the code has run.
    bool is_preview = false;         ///< It will have no network, and its changes will be held back.
    bool offers_preview = false;     ///< The approver may make it one.
};

enum class Answer { no, once, always, preview };

/// An empty approver means that there is nobody to ask. One that throws has declined.
using Approver = std::function<Answer(const Request&)>;

/// An approver throws this when the answer will come with a later call. The log has the decision as "asked".
class QuestionPassedOn : public base::Error {
public:
    using base::Error::Error;
};

struct Decision {
    enum class Outcome { allowed, approved, remembered, previewed, declined, denied };

    Outcome outcome = Outcome::denied;
    std::vector<rules::Grant> grants;  ///< Empty unless approved, remembered or previewed.
    std::string reason;                ///< Why it was declined, for the user.
    bool is_preview = false;
    bool is_passed_on = false;  ///< Declined only for now, by `QuestionPassedOn`.

    [[nodiscard]] bool may_run() const { return outcome < Outcome::declined; }
};

std::string_view name_of(Decision::Outcome outcome);

/// All that an approval of the report opens, sorted and without repeats.
std::vector<rules::Grant> grants_of(const rules::Report& report);

/// Whether a preview gets it: only reading, and writing in the workspace.
bool holds_in_preview(const rules::Grant& grant, const std::string& workspace);

/// Those of its report, less what a preview does not get if it is one.
std::vector<rules::Grant> grants_of(const Request& request);

/// Turns a report into a decision, consulting and updating the grants remembered in `state_directory`.
/// Throws base::Error if those cannot be read or saved.
Decision decide(const Request& request, const Approver& approver, const std::string& state_directory);

}  // namespace stockade::gate
