#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/git/config.hpp"
#include "engine/guard/review.hpp"
#include "rules/places.hpp"

namespace stockade::engine {
namespace {

using base::FileType;

constexpr std::size_t max_named_keys = 8;

/// A file's new content without what may not stay.
struct Edit {
    std::string content;
    std::string removed;  ///< For the user; empty if nothing was.
};

std::string describe(std::vector<std::string> keys) {
    std::replace(keys.begin(), keys.end(), std::string{}, std::string{"a comment"});
    if (keys.size() > max_named_keys) {
        keys.resize(max_named_keys);
        keys.emplace_back("more");
    }
    return base::join(keys, ", ");
}

/// Any other name is that of a program.
bool is_built_in_strategy(std::string_view name) {
    return base::is_one_of(base::trim(name), {"ort", "recursive", "resolve", "octopus", "ours", "subtree"});
}

std::optional<Edit> edit_config(const std::string& before, const std::string& after, const git::SettingFilter& filter) {
    std::optional<git::FilteredConfig> filtered = git::filter_changes(before, after, filter);
    if (!filtered) return std::nullopt;
    return Edit{std::move(filtered->text), describe(std::move(filtered->refused))};
}

Edit edit_todo(const std::string& before, const std::string& after) {
    std::vector<std::string_view> old_lines = base::split(before, "\n");
    std::sort(old_lines.begin(), old_lines.end());
    Edit edit;
    for (const std::string_view line : base::split(after, "\n")) {
        const std::string_view command = base::trim(line);
        const bool runs_program = command.starts_with('x') || command.starts_with("exec");
        if (runs_program && !std::binary_search(old_lines.begin(), old_lines.end(), line)) {
            edit.removed = "exec lines";
        } else {
            edit.content.append(line).push_back('\n');
        }
    }
    return edit;
}

class GitReview {
public:
    GitReview(const Baseline& baseline, const std::string& workspace, Quarantine& quarantine)
        : baseline_{baseline}, workspace_{workspace}, quarantine_{quarantine} {}

    void review(const std::string& path, const FileState& now) {
        const FileState& before = state_before(path);
        if (is_exempt(path, now) || (now.has_content_of(before) && !now.has_other_names)) return;
        const std::optional<Edit> edit = now.has_content_of(before) ? Edit{} : edited(path, before, now);
        if (edit && edit->removed.empty()) {
            if (now.has_other_names) put_back(path, now);
        } else if (!edit || !rewrite(path, now, *edit)) {
            quarantine_.take(path);
            put_back(path, before);
        }
    }

private:
    [[nodiscard]] const FileState& state_before(const std::string& path) const {
        const auto found = baseline_.git_files.find(path);
        return found != baseline_.git_files.end() ? found->second : missing_;
    }

    [[nodiscard]] bool is_exempt(const std::string& path, const FileState& now) const {
        if (base::file_name(path) == "hooks" && now.type == FileType::directory) return true;
        const std::string folder{base::parent_path(path)};
        const bool is_hook = base::file_name(folder) == "hooks";
        // A hooks folder that was there was read-only, so whatever changed it was not the run.
        if (is_hook && state_before(folder).type == FileType::directory) return true;
        return std::any_of(baseline_.granted.begin(), baseline_.granted.end(), [&](const std::string& granted) {
            return (granted == path && now.type == FileType::regular && base::file_name(path) != ".git") ||
                   (is_hook && granted == folder);
        });
    }

    /// Nothing if no part of the file may stay.
    [[nodiscard]] std::optional<Edit> edited(const std::string& path, const FileState& before,
                                             const FileState& now) const {
        const std::string_view name = base::file_name(path);
        const std::string_view folder = base::parent_path(path);
        if (now.type != FileType::regular || base::file_name(folder) == "hooks") return std::nullopt;
        const std::string old_text = before.type == FileType::regular ? before.content : "";
        if (name == "config" || name == "config.worktree") {
            return edit_config(old_text, now.content, [&](std::string_view key, std::string_view value) {
                return rules::is_harmless_git_setting(key, value) || is_submodule_tree(folder, key, value);
            });
        }
        if (name == "opts") {
            return edit_config(old_text, now.content, [](std::string_view key, std::string_view value) {
                return key != "options.strategy" || is_built_in_strategy(value);
            });
        }
        if (name == "git-rebase-todo") return edit_todo(old_text, now.content);
        if (name == "strategy" && is_built_in_strategy(now.content)) return Edit{};
        if (name == "commondir" && now.content == "../..\n" && is_worktree_directory(folder)) return Edit{};
        return std::nullopt;
    }

    /// Whether `folder` is NAME in the `worktrees` of a git directory that is under review.
    [[nodiscard]] bool is_worktree_directory(std::string_view folder) const {
        const std::string_view group = base::parent_path(folder);
        const std::string owner{base::parent_path(group)};
        const auto& roots = baseline_.git_directories;
        const auto holds_owner = [&](const std::string& root) { return base::is_within(owner, root); };
        return base::file_name(group) == "worktrees" &&
               (std::find(roots.begin(), roots.end(), owner) != roots.end() ||
                (std::any_of(roots.begin(), roots.end(), holds_owner) && git::looks_like_git_directory(owner)));
    }

    /// A submodule's git directory names its work tree, which is a folder of the workspace.
    [[nodiscard]] bool is_submodule_tree(std::string_view folder, std::string_view key, std::string_view value) const {
        if (key != "core.worktree" || !base::contains(folder, "/modules/")) return false;
        const std::string named = base::join_path(folder, value);
        const std::string tree = base::real_path(named);
        return tree == base::normal_path(named) && base::is_within(base::parent_path(tree), workspace_) &&
               !base::contains(tree.substr(workspace_.size()) + '/', "/.git/");
    }

    /// Fails on a full disk, where moving the whole file still works.
    bool rewrite(const std::string& path, const FileState& now, const Edit& edit) {
        try {
            quarantine_.keep_copy(path, now.content, edit.removed);
            put_back(path, {FileType::regular, edit.content, now.mode});
            return true;
        } catch (const base::Error&) {
            return false;
        }
    }

    const Baseline& baseline_;
    const std::string& workspace_;
    Quarantine& quarantine_;
    FileState missing_;
};

}  // namespace

void review_git(const Baseline& baseline, const std::string& workspace, Quarantine& quarantine) {
    GitReview review{baseline, workspace, quarantine};
    for (const std::string& directory : baseline.git_directories) {
        quarantine.attempt(directory, [&] {
            for (const auto& file : git::read_control_files(directory)) {
                quarantine.attempt(file.first, [&] { review.review(file.first, file.second); });
            }
        });
    }
}

}  // namespace stockade::engine
