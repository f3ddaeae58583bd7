#pragma once

#include <string>
#include <vector>

#include "rules/programs/programs.hpp"

/// Shells, and files that are run.
namespace stockade::rules {

bool is_standard_input(const Value& path);

/// Judges reading a script, and returns what it may hold: nothing if it is opaque, and an unknown text for a file on
/// disk that is larger than `limit`.
std::vector<Files::Version> read_script(Analysis& analysis, const Value& path, const Directory& cwd,
                                        const shell::Input& input, std::size_t limit);

/// Follows a file that is started by its path, through its `#!` line.
void run_executable(Analysis& analysis, const Process& process, const Value& path);

/// The state in which a new shell starts.
shell::World new_shell_world(const Process& process, const Value& name, std::vector<Value> arguments);

/// Judges code given to /bin/sh, and returns what it prints.
Value run_shell_code(Analysis& analysis, const Process& process, const Value& code, const std::string& runner);

/// The handler for bash and the shells like it.
Value run_shell(const Run& run);

}  // namespace stockade::rules
