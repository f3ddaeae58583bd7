#pragma once

#include <vector>

#include "executor/run.hpp"
#include "gate/denial.hpp"

namespace stockade::engine {

/// For a run that failed on the landlock backend: adds what only that backend refuses, and takes back the grants that
/// it could not honour.
void add_landlock_denials(const executor::Result& result, std::vector<gate::Denial>& denials);

}  // namespace stockade::engine
