#pragma once

#include "rules/context.hpp"
#include "rules/policy/policy.hpp"

namespace stockade::rules {

/// The ways out of the sandbox that the user allows a call to ask for. They are no part of a Policy, so that no other
/// layer can add to them.
struct Exits {
    std::string file;  ///< The user's policy file, which need not exist.
    bool full_access = false;
    Entries commands;
    base::Environment variables;  ///< The only ones that may be set for those commands.
};

/// Reads only the user's own policy file, and those that it extends.
Exits load_exits(const Context& context);

}  // namespace stockade::rules
