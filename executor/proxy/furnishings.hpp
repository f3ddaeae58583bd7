#pragma once

#include <string>
#include <vector>

#include "executor/network.hpp"
#include "executor/plan.hpp"

namespace stockade::executor::proxy {

/// What a sandbox needs in order to use its proxy.
struct Furnishings {
    Ports ports;
    base::Environment environment;
    std::vector<Step> steps;

    /// Its variables replace the command's of the same names.
    void add_to(Plan& plan) const;
};

/// `certificates` is the bundle that clients are to trust instead of their own; empty for none.
Furnishings furnish(const Network& network, const std::string& certificates);

}  // namespace stockade::executor::proxy
