#pragma once

#include "rules/programs/programs.hpp"
#include "rules/tools/surroundings.hpp"

namespace stockade::rules {

/// The files and variables as this program will find them.
Surroundings surroundings_of(const Run& run);

/// Whether an address is in the code, or in a tool's settings.
enum class Named { in_code, in_settings };

/// Judges a connection to a URL or a host. One over SSH goes where the user's ssh configuration sends it.
void judge_address(const Run& run, const Value& address, Named named = Named::in_code);

/// Judges a program that needs the network without being told where to go.
void judge_usual_hosts(const Run& run);

/// Judges the remotes that a git command reaches, and remembers those that it adds.
void judge_git_remotes(const Run& run);

/// The same for a subcommand that its pack says needs the network, such as `git submodule update`.
void judge_implied_git_remotes(const Run& run);

/// Asks for the user's agent if a git command is going to sign.
void judge_git_signing(const Run& run);

}  // namespace stockade::rules
