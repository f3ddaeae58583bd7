#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "rules/context.hpp"
#include "rules/policy/toml_reader.hpp"

namespace stockade::rules {

struct PolicyFile {
    std::string real_path;  ///< Empty for a pipe.
    std::string content;
    TomlValue document;
};

/// A file and those that it extends, weakest first. Each has a version that we read.
using PolicyChain = std::vector<PolicyFile>;

/// The chain of a file that we look for ourselves; empty if it is not there. It never blocks.
PolicyChain find_policy_chain(const std::string& path, const base::Host& host);

/// The chain of a file that the user named, which may be a pipe.
PolicyChain read_policy_chain(const std::string& path, const base::Host& host);

bool is_builtin_policy(std::string_view name);

std::string workspace_policy_path(const Context& context);

/// A path from the command line, with `~` expanded. It starts at this process's directory.
std::string absolute_argument(std::string_view path, const base::Host& host);

/// The same, as a real path.
std::string resolve_argument(std::string_view path, const base::Host& host);

}  // namespace stockade::rules
