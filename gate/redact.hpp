#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/host.hpp"

namespace stockade::gate {

/// The values of the variables that are named like secrets, but for those too short to tell from ordinary text.
std::vector<std::string> secret_values(const base::Environment& environment);

/// Replaces with "[redacted]" the known `secrets` and whatever looks like one: tokens with a well-known prefix,
/// passwords in URLs, Authorization headers, values given to a secret's name, the body of a private key.
/// A command substitution in a value stays, so that it cannot be used to hide code from the log.
std::string redact(std::string_view text, std::span<const std::string> secrets);

}  // namespace stockade::gate
