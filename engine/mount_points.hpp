#pragma once

#include <string>
#include <vector>

#include "executor/spec.hpp"

namespace stockade::engine {

/// What the sandbox will have to create in a private folder such as /tmp, to show a granted path of the host's there.
/// Children come before their parents.
std::vector<std::string> missing_mount_points(const executor::Spec& spec, const std::string& workspace);

/// Removes those that are still empty, or a later run would take them for the host's files. No run may be using them.
void remove_mount_points(const std::vector<std::string>& points);

}  // namespace stockade::engine
