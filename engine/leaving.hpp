#pragma once

#include "engine/code.hpp"
#include "engine/setup.hpp"

// Leaving the sandbox takes two gates: the user's own policy file allows it, and the call asks for it. Each of these
// throws a base::Error that names the gate that is shut.
namespace stockade::engine {

/// Does nothing unless the mode is danger-full-access.
void require_gates_for_mode(const Setup& setup);

/// For a setup whose context is not sandboxed: the setup with which to screen the code and run it unconfined.
Setup pass_gates(const Code& code, Setup setup);

}  // namespace stockade::engine
