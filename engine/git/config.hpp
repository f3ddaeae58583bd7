#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace stockade::engine::git {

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

struct FilteredConfig {
    std::string text;
    std::vector<std::string> refused;  ///< Keys, and an empty string for comments.
};

using SettingFilter = std::function<bool(std::string_view key, std::string_view value)>;

/// `after` without the new comments, and without the new or changed settings that `is_allowed` refuses; those get their
/// old values back. Nothing if `after` cannot be parsed.
std::optional<FilteredConfig> filter_changes(std::string_view before, std::string_view after,
                                             const SettingFilter& is_allowed);

}  // namespace stockade::engine::git
