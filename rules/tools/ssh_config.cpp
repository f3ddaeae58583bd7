#include "rules/tools/ssh_config.hpp"

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "rules/pattern.hpp"
#include "rules/tools/surroundings.hpp"

namespace stockade::rules {
namespace {

SshConfig::Line split_line(std::string_view line) {
    const std::size_t end = std::min(line.find_first_of("= \t"), line.size());
    std::string_view value = line.substr(std::min(line.find_first_not_of("= \t", end), line.size()));
    value = base::trim(value.substr(0, value.find(" #")));
    if (value.starts_with('"') && value.find('"', 1) == value.size() - 1) value = value.substr(1, value.size() - 2);
    return {base::to_lower(line.substr(0, end)), std::string{value}};
}

bool names(std::string_view patterns, std::string_view alias) {
    bool is_named = false;
    for (const std::string_view pattern : base::split(patterns, " \t")) {
        const bool is_negated = pattern.starts_with('!');
        if (!matches_pattern(base::to_lower(pattern.substr(is_negated ? 1 : 0)), alias)) continue;
        if (is_negated) return false;
        is_named = true;
    }
    return is_named;
}

}  // namespace

SshConfig::SshConfig(const base::Host& host) {
    read(base::join_path(host.home, ".ssh/config"), host.home, "*");
}

void SshConfig::read(const std::string& path, const std::string& home, std::string hosts) {
    if (files_left_-- <= 0) return;
    const std::string text = base::peek_file(path, Surroundings::max_file_size).value_or("");
    for (const std::string_view written : base::split(text, "\r\n")) {
        Line line = split_line(base::trim(written));
        if (line.keyword == "host") hosts = line.value;
        if (line.keyword == "match") hosts.clear();
        if (hosts.empty() || line.value.empty() || line.keyword.starts_with('#')) continue;
        if (line.keyword != "include") {
            lines_.push_back(std::move(line));
            continue;
        }
        for (const std::string_view name : base::split(line.value, " \t")) {
            const std::string pattern = base::join_path(base::join_path(home, ".ssh"), base::expand_home(name, home));
            for (const std::string& included : paths_matching(pattern)) {
                read(included, home, hosts);
                lines_.push_back({"host", hosts});
            }
        }
    }
}

std::optional<std::string> SshConfig::value_for(std::string_view alias, std::string_view keyword) const {
    bool applies = true;
    for (const Line& line : lines_) {
        if (line.keyword == "host") applies = names(line.value, alias);
        if (applies && line.keyword == keyword) return line.value;
    }
    return std::nullopt;
}

}  // namespace stockade::rules
