#pragma once

#include <string>

#include "engine/setup.hpp"

namespace stockade::cli {

/// A unified diff that adds to the policy at `path` the grants which the audit log's denials in this workspace call
/// for and which the policy in force lacks. Empty if there are none. It changes nothing.
std::string learned_diff(const engine::Setup& setup, const std::string& path);

}  // namespace stockade::cli
