#pragma once

#include <vector>

#include "engine/setup.hpp"
#include "executor/run.hpp"
#include "gate/denial.hpp"

namespace stockade::engine {

/// What the proxy refused and, if the run failed, the errors in its output that this sandbox explains: those that it
/// would have caused, and that would not have happened outside.
std::vector<gate::Denial> explain_denials(const executor::Result& result, const executor::Backend& backend,
                                          const executor::Spec& spec, const Setup& setup);

}  // namespace stockade::engine
