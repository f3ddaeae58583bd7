#include "rules/tools/git_config.hpp"

#include <fnmatch.h>

#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::rules::git {
namespace {

using base::join_path;

/// The NAME in "section.NAME.suffix", where `prefix` and `suffix` have the dots.
std::optional<std::string> between(std::string_view key, std::string_view prefix, std::string_view suffix) {
    if (key.size() <= prefix.size() + suffix.size() || !key.starts_with(prefix) || !key.ends_with(suffix)) return {};
    return std::string{key.substr(prefix.size(), key.size() - prefix.size() - suffix.size())};
}

/// The rest of a one-line file such as HEAD.
std::optional<std::string> line_after(const std::optional<std::string>& text, std::string_view prefix) {
    if (!text || !text->starts_with(prefix)) return std::nullopt;
    return std::string{base::trim(std::string_view{*text}.substr(prefix.size()))};
}

}  // namespace

Config::Config(const Surroundings& around) {
    const base::Host& host = around.context.host;
    find_directory(around);
    if (!host.variable("GIT_CONFIG_NOSYSTEM")) read("/etc/gitconfig", around);
    if (const std::string_view chosen = host.variable("GIT_CONFIG_GLOBAL").value_or(""); chosen.starts_with('/')) {
        read(std::string{chosen}, around);
    } else {
        read(join_path(host.xdg_directory("CONFIG", ".config"), "git/config"), around);
        read(join_path(host.home, ".gitconfig"), around);
    }
    if (directory_.empty()) return;
    const std::string common = line_after(around.read(join_path(directory_, "commondir")), "").value_or(".");
    read(join_path(join_path(directory_, common), "config"), around);
    read(join_path(directory_, "config.worktree"), around);
}

void Config::find_directory(const Surroundings& around) {
    for (std::string_view folder = around.cwd; folder.size() > 1; folder = base::parent_path(folder)) {
        const std::string entry = join_path(folder, ".git");
        const std::string directory = join_path(folder, line_after(around.read(entry), "gitdir: ").value_or(entry));
        const std::optional<std::string> head = around.read(join_path(directory, "HEAD"));
        if (!head) continue;
        directory_ = base::normal_path(directory);
        branch_ = line_after(head, "ref: refs/heads/").value_or("");
        return;
    }
}

void Config::read(const std::string& path, const Surroundings& around) {
    if (files_left_-- <= 0) return;
    const std::string& home = around.context.host.home;
    for (ConfigItem& item : parse_config(around.read(path).value_or("")).value_or(std::vector<ConfigItem>{})) {
        if (item.value && includes(item.key, home)) {
            read(join_path(base::parent_path(path), base::expand_home(*item.value, home)), around);
        } else if (!item.key.empty()) {
            items_.push_back(std::move(item));
        }
    }
}

/// Of the conditions, only `gitdir:` is followed.
bool Config::includes(std::string_view key, const std::string& home) const {
    const std::optional<std::string> condition = between(key, "includeif.gitdir:", ".path");
    if (!condition) return key == "include.path";
    std::string pattern = condition->starts_with("~/") ? home + condition->substr(1) : *condition;
    if (!pattern.starts_with('/')) pattern.insert(0, "*/");
    if (pattern.ends_with('/')) pattern += '*';
    return ::fnmatch(pattern.c_str(), directory_.c_str(), 0) == 0;
}

void Config::add(std::string_view key, std::string value) {
    // Only the subsection keeps its case.
    std::string name = base::to_lower(key);
    const std::size_t first = key.find('.');
    const std::size_t last = key.rfind('.');
    if (first < last) name.replace(first, last - first, key.substr(first, last - first));
    items_.push_back({std::move(name), std::move(value)});
}

std::vector<std::string> Config::values(std::string_view key) const {
    std::vector<std::string> found;
    for (const ConfigItem& item : items_) {
        if (item.key == key) found.push_back(item.value.value_or("true"));
    }
    return found;
}

std::optional<std::string> Config::value(std::string_view key) const {
    std::vector<std::string> found = values(key);
    return found.empty() ? std::nullopt : std::optional{std::move(found.back())};
}

bool Config::is_true(std::string_view key) const {
    return !base::is_one_of(base::to_lower(value(key).value_or("")), {"", "false", "no", "off", "0"});
}

std::string Config::default_remote(Direction direction) const {
    std::optional<std::string> remote;
    if (direction == Direction::push) remote = value("branch." + branch_ + ".pushremote");
    if (direction == Direction::push && !remote) remote = value("remote.pushdefault");
    if (!remote) remote = value("branch." + branch_ + ".remote");
    const std::vector<std::string> all = remotes();
    return remote.value_or(all.size() == 1 ? all[0] : "origin");
}

std::vector<std::string> Config::remotes() const {
    std::vector<std::string> names;
    for (const ConfigItem& item : items_) {
        const std::optional<std::string> name = between(item.key, "remote.", ".url");
        if (name && (names.empty() || names.back() != *name)) names.push_back(*name);
    }
    return names;
}

std::vector<std::string> Config::urls_of(const std::string& remote, Direction direction) const {
    std::vector<std::string> urls = values("remote." + remote + ".pushurl");
    if (direction == Direction::push && !urls.empty()) {
        direction = Direction::fetch;  // pushInsteadOf leaves a pushurl alone.
    } else {
        urls = values("remote." + remote + ".url");
        if (direction == Direction::fetch && urls.size() > 1) urls.resize(1);
    }
    for (std::string& url : urls) url = rewritten(url, direction);
    return urls;
}

std::string Config::rewritten(const std::string& url, Direction direction) const {
    const auto for_push = direction == Direction::push ? replaced(url, ".pushinsteadof") : std::nullopt;
    return for_push ? *for_push : replaced(url, ".insteadof").value_or(url);
}

/// The longest match wins.
std::optional<std::string> Config::replaced(const std::string& url, std::string_view suffix) const {
    std::optional<std::string> result;
    std::size_t longest = 0;
    for (const ConfigItem& item : items_) {
        const std::optional<std::string> start = between(item.key, "url.", suffix);
        if (!start || !item.value || item.value->size() <= longest || !url.starts_with(*item.value)) continue;
        longest = item.value->size();
        result = *start + url.substr(longest);
    }
    return result;
}

}  // namespace stockade::rules::git
