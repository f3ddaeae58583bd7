#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/context.hpp"
#include "rules/policy/policy.hpp"

namespace stockade::rules {

/// The two strongest layers: `--policy` and the other flags. Relative paths start at the caller's own directory.
struct PolicyFlags {
    std::optional<std::string> policy;  ///< A file, "default" or "strict".
    std::optional<Mode> mode;
    std::vector<std::string> allow_read, allow_write, allow_host, allow_import;
    std::vector<std::string> env;  ///< NAME or NAME=VALUE.
    std::optional<std::chrono::milliseconds> timeout;
    std::optional<std::uint64_t> max_output, memory, max_processes;
};

/// Merges the layers, weakest first: built-in, the user's policy.toml, the workspace's stockade.toml (which can only
/// tighten), then the flags. Throws base::Error, naming the file and the line, if any of them is wrong.
Policy load_policy(const PolicyFlags& flags, const Context& context);

std::string_view name_of(Mode mode);

/// Throws base::Error, naming the modes, if there is no such mode.
Mode mode_named(std::string_view name);

}  // namespace stockade::rules
