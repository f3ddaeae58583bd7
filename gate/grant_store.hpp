#pragma once

#include <string>
#include <vector>

#include "gate/gate.hpp"

namespace stockade::gate {

/// A finding that the user has approved for good, in one workspace.
struct RememberedGrant {
    std::string workspace;
    std::string rule;
    std::string subject;
    std::vector<rules::Grant> grants;

    /// A short name for the user, derived from the content.
    [[nodiscard]] std::string id() const;
};

/// Whether "always" would spare the same request from being asked about again.
bool can_be_remembered(const rules::Report& report);

/// The file of remembered grants. Any number of processes may use it at once.
/// Every call throws base::Error, and leaves the file as it is, if it is damaged or of another version.
class GrantStore {
public:
    explicit GrantStore(std::string state_directory) : directory_{std::move(state_directory)} {}

    [[nodiscard]] std::vector<RememberedGrant> list() const;

    /// Whether every finding is remembered for this workspace, with all the grants that it needs.
    [[nodiscard]] bool covers(const Request& request) const;

    /// Adds the findings that have a subject.
    void remember(const Request& request) const;

    /// Removes all of them or, if one id is unknown, throws and removes none.
    void revoke(const std::vector<std::string>& ids) const;

private:
    [[nodiscard]] std::string path() const;
    void save(const std::vector<RememberedGrant>& entries) const;

    std::string directory_;
};

}  // namespace stockade::gate
