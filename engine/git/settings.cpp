#include "engine/git/settings.hpp"

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "engine/git/config.hpp"

namespace stockade::engine::git {
namespace {

using base::join_path;

constexpr int max_included_files = 64;

/// Work that git sends to the background would be killed with the sandbox, and leave its locks behind.
constexpr std::string_view stay_in_foreground = "[gc]\n\tautoDetach = false\n[maintenance]\n\tautoDetach = false\n";

/// Addresses, headers and the sections of other tools hold tokens.
bool is_shown(std::string_view key) {
    if (key == "gpg.format") return true;
    if (base::is_one_of(key, {"core.askpass", "core.sshcommand", "core.gitproxy", "core.fsmonitor"})) return false;
    return base::is_one_of(
        key.substr(0, key.find('.')),
        {"user",   "author",   "committer", "core",     "alias",  "init",   "safe",   "advice", "add",   "am",
         "apply",  "blame",    "branch",    "checkout", "clean",  "color",  "column", "commit", "diff",  "feature",
         "fetch",  "filter",   "format",    "gc",       "grep",   "i18n",   "index",  "log",    "merge", "notes",
         "pretty", "protocol", "pull",      "push",     "rebase", "rerere", "stash",  "status", "tag",   "worktree"});
}

bool is_include(std::string_view key) {
    return key == "include.path" || (key.starts_with("includeif.") && key.ends_with(".path"));
}

bool is_about_signing(const ConfigItem& item) {
    return item.key.ends_with(".gpgsign") || base::is_one_of(item.key, {"tag.forcesignannotated", "user.signingkey"});
}

class SettingsReader {
public:
    SettingsReader(const base::Host& host, const std::string& workspace, const std::string& copies_folder)
        : host_{host}, workspace_{workspace}, copies_folder_{copies_folder} {}

    /// Returns the part of a file of the user's that the sandbox may see.
    std::string read_global(const std::string& path) {
        std::string shown;
        for (const ConfigItem& item : load(path)) {
            if (const std::optional<std::string> included = note_code(item, path)) {
                const std::string text = read_global(*included);
                if (!text.empty()) shown += format_setting(item.key, add_copy(text));
            } else if (is_shown(item.key)) {
                shown += format_setting(item.key, item.value);
                note_needed(item);
            }
        }
        return shown;
    }

    /// A repository's settings may come from anyone, so they only ever add to what is protected.
    void read_local(const std::string& path) {
        for (const ConfigItem& item : load(path)) {
            if (const std::optional<std::string> included = note_code(item, path)) read_local(*included);
        }
    }

    std::string add_copy(const std::string& text) {
        return settings_.copies.emplace(join_path(copies_folder_, base::sha256(text)), text).first->first;
    }

    Settings take() { return std::move(settings_); }

private:
    std::vector<ConfigItem> load(const std::string& path) {
        const auto text = files_left_-- > 0 ? base::peek_file(path, max_config_size) : std::nullopt;
        std::vector<ConfigItem> items = parse_config(text.value_or("")).value_or(std::vector<ConfigItem>{});
        settings_.may_sign = settings_.may_sign || std::any_of(items.begin(), items.end(), is_about_signing);
        return items;
    }

    /// Notes what a setting makes git run or read as configuration. Returns the file that it includes.
    std::optional<std::string> note_code(const ConfigItem& item, const std::string& file) {
        if (!item.value || item.value->empty()) return std::nullopt;
        if (is_include(item.key)) {
            const std::string named = base::expand_home(*item.value, host_.home);
            return settings_.runs_later.emplace_back(join_path(base::parent_path(file), named));
        }
        if (item.key == "core.hookspath" && !workspace_.empty()) {
            const std::string hooks =
                base::normal_path(join_path(workspace_, base::expand_home(*item.value, host_.home)));
            // Husky's hooks only start the scripts one folder up.
            settings_.runs_later.emplace_back(hooks.ends_with("/.husky/_") ? base::parent_path(hooks) : hooks);
        }
        return std::nullopt;
    }

    void note_needed(const ConfigItem& item) {
        if (!base::is_one_of(item.key,
                             {"core.excludesfile", "core.attributesfile", "core.hookspath", "commit.template"})) {
            return;
        }
        std::string path = base::expand_home(item.value.value_or(""), host_.home);
        if (path.starts_with('/')) settings_.needed.push_back(std::move(path));
    }

    const base::Host& host_;
    const std::string& workspace_;
    const std::string& copies_folder_;
    Settings settings_;
    int files_left_ = max_included_files;
};

}  // namespace

Settings read_settings(const base::Host& host, const std::string& workspace,
                       const std::optional<Repository>& repository, const std::string& copies_folder) {
    SettingsReader reader{host, workspace, copies_folder};
    const std::string xdg = join_path(host.xdg_directory("CONFIG", ".config"), "git");
    std::string shown;
    if (const std::string_view chosen = host.variable("GIT_CONFIG_GLOBAL").value_or(""); chosen.starts_with('/')) {
        shown = reader.read_global(std::string{chosen});
    } else {
        shown = reader.read_global(join_path(xdg, "config"));
        shown += reader.read_global(join_path(host.home, ".gitconfig"));
    }
    if (repository) {
        reader.read_local(join_path(repository->common, "config"));
        reader.read_local(join_path(repository->directory, "config.worktree"));
    }
    std::string global = repository || !shown.empty() ? reader.add_copy(shown.append(stay_in_foreground)) : "";
    Settings settings = reader.take();
    settings.global = std::move(global);
    settings.needed.insert(settings.needed.end(), {join_path(xdg, "ignore"), join_path(xdg, "attributes")});
    return settings;
}

void write_copies(const Settings& settings) {
    for (const auto& [path, text] : settings.copies) {
        if (base::file_type(path) == base::FileType::regular) continue;
        base::make_directories(std::string{base::parent_path(path)});
        base::replace_file(path, text, text.starts_with("#!") ? 0700 : 0600);
    }
}

}  // namespace stockade::engine::git
