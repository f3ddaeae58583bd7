#pragma once

#include <string_view>

#include "engine/setup.hpp"
#include "gate/gate.hpp"

namespace stockade::engine {

/// gate::approver_named for one setup, which has to outlive the approver. A program runs unconfined, so this throws
/// base::Error if sandboxed code could have written it or a link on the way to it, or if PATH does not hold it.
gate::Approver approver_for(std::string_view name, const Setup& setup);

}  // namespace stockade::engine
