#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/context.hpp"

namespace stockade::rules {

/// Where a tool looks for its settings. What is read here only ever chooses a grant that the user is shown.
struct Surroundings {
    static constexpr std::size_t max_file_size = 256 << 10;

    /// The disk and the caller's variables as they are now.
    explicit Surroundings(const Context& place);

    const Context& context;
    std::string cwd;  ///< Empty if it is not known.
    std::function<std::optional<std::string>(const std::string& path)> read;
    /// In Value's encoded form, since code may set a variable to what is not known.
    std::function<std::optional<std::string>(std::string_view name)> variable;
};

/// The existing paths that a shell pattern matches, sorted.
std::vector<std::string> paths_matching(const std::string& pattern);

/// The real path of a program on the caller's PATH. Never one of the workspace's.
std::optional<std::string> find_installed(std::string_view program, const Context& context);

/// The folder above the `bin` that a program really is in; empty if it is not installed.
std::string installation_of(std::string_view program, const Context& context);

}  // namespace stockade::rules
