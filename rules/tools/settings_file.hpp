#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stockade::rules {

/// One word of a setting's value. A list gives an entry for each of its items.
struct SettingsEntry {
    std::string key;  ///< With its sections or tables, joined by dots.
    std::string word;
};

/// Reads a package manager's settings, as far as finding addresses in them takes: TOML if the file's name says so, else
/// the lines of INI, simple YAML and the like. A key that is nested in YAML starts with "nested.", and a TOML table
/// that has `default = true` ends in ".default". What cannot be read is left out.
std::vector<SettingsEntry> read_settings_file(std::string_view name, std::string_view text);

/// Text with URLs in it, without their user names, passwords and queries.
std::string without_url_secrets(std::string_view text);

}  // namespace stockade::rules
