#pragma once

#include <string>
#include <vector>

namespace stockade::cli {

/// Runs the subcommand that the first word names, reports any error, and returns the exit status.
int dispatch(const std::vector<std::string>& words);

}  // namespace stockade::cli
