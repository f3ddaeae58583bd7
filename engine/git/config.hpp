#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/tools/git_syntax.hpp"

namespace stockade::engine::git {

using rules::git::ConfigItem;
using rules::git::format_setting;
using rules::git::max_config_size;
using rules::git::parse_config;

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
