#pragma once

#include <span>

#include "executor/layout.hpp"

namespace stockade::executor {

/// Builds the root that `steps` describe, makes it this mount namespace's root and detaches the host's.
/// No symlink is followed on either side, since other commands may be changing the writable trees meanwhile.
void enter_root(std::span<const Step> steps);

}  // namespace stockade::executor
