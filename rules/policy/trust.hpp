#pragma once

#include <string>
#include <vector>

#include "rules/context.hpp"
#include "rules/policy/files.hpp"

/// The user's trust in a workspace's stockade.toml. It is for one workspace, and for the exact content of the file and
/// of those that it extends. All but `is_trusted` throw base::Error if the context has no workspace.
namespace stockade::rules {

/// Returns the real paths of the files that are now trusted. Throws base::Error if there is none, or one is wrong.
std::vector<std::string> trust_workspace_policy(const Context& context);

/// Returns whether there was anything to take back.
bool untrust_workspace_policy(const Context& context);

bool is_workspace_policy_trusted(const Context& context);

/// The same for a chain that has been read, so that the bytes that were checked are those that get applied.
bool is_trusted(const PolicyChain& chain, const Context& context);

}  // namespace stockade::rules
