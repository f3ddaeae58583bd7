#pragma once

#include <string>
#include <vector>

#include "rules/context.hpp"

/// The registry that a tool uses when none is configured, read from the files of the user's own installation of it.
/// Nothing is run, and nothing in the workspace is read. Each returns URLs, or nothing if the files are not found.
namespace stockade::rules {

std::vector<std::string> npm_default(const Context& context);
std::vector<std::string> pip_default(const Context& context);
std::vector<std::string> go_default(const Context& context);

}  // namespace stockade::rules
