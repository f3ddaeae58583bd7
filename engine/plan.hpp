#pragma once

#include <string>
#include <vector>

#include "engine/guard/watchlist.hpp"
#include "engine/setup.hpp"
#include "engine/site.hpp"
#include "executor/spec.hpp"

namespace stockade::engine {

struct Plan {
    executor::Spec spec;
    Watchlist watchlist;  ///< What no mount can protect, and so has to be looked at afterwards.
    std::vector<std::string> notices;
};

executor::Limits sandbox_limits(const rules::Policy::Limits& limits);

/// Decides what a sandbox shows. It does not look at the disk.
Plan make_plan(const Setup& setup, const Site& site, const Allowance& allowance);

}  // namespace stockade::engine
