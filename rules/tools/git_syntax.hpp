#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stockade::rules::git {

constexpr std::size_t max_config_size = 1 << 20;

/// A setting or a comment in one of git's configuration files.
struct ConfigItem {
    std::string key;                   ///< As `git config --list` prints it; empty for a comment.
    std::optional<std::string> value;  ///< A comment's text. Absent for a key without `=`, which means true.
    std::size_t start = 0;
    std::size_t end = 0;

    [[nodiscard]] bool says_the_same_as(const ConfigItem& other) const {
        return key == other.key && value == other.value;
    }
};

/// Reads the syntax of git-config(1). Nothing if git would refuse it, or if versions of git might read it differently.
std::optional<std::vector<ConfigItem>> parse_config(std::string_view text);

/// A setting as whole lines, under a section header of its own.
std::string format_setting(std::string_view key, const std::optional<std::string>& value);

}  // namespace stockade::rules::git
