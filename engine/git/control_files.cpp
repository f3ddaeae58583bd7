#include "engine/git/control_files.hpp"

#include <cerrno>

#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::engine::git {
namespace {

using base::FileType;

constexpr int max_depth = 32;

class Reader {
public:
    void read_top(const Folder& folder) {
        read_own_files(folder);
        search(folder, 0);
    }

    /// Opens a folder, or notes what stands in its place.
    std::optional<Folder> enter(const Folder& parent, const std::string& name, int depth) {
        std::optional<Folder> folder = depth < max_depth ? parent.child(name) : std::nullopt;
        if (!folder) note(parent, name);
        return folder;
    }

    ControlFiles take() { return std::move(files_); }

private:
    void read_own_files(const Folder& folder) {
        for (const char* name : {"config", "config.worktree", "commondir", "hooks"}) note(folder, name);
        if (const auto hooks = folder.child("hooks")) {
            for (const std::string& name : hooks->names()) {
                if (!name.ends_with(".sample")) note(*hooks, name);
            }
        }
        if (const auto rebase = enter(folder, "rebase-merge", 0)) {
            for (const char* name : {"git-rebase-todo", "strategy"}) note(*rebase, name);
        }
        if (const auto sequencer = enter(folder, "sequencer", 0)) note(*sequencer, "opts");
    }

    /// Finds links, since git writes through one at COMMIT_EDITMSG or a reflog, and git directories. A submodule's name
    /// may hold slashes, so its own can be at any depth, even below a folder that was made to look like one. Only the
    /// many folders of loose objects are left out.
    void search(const Folder& folder, int depth) {
        const bool holds_objects = folder.path().ends_with("/objects") && !base::contains(folder.path(), "/refs/");
        for (const std::string& name : folder.names()) {
            if ((holds_objects && name.size() == 2) || folder.type_of(name) == FileType::regular) continue;
            const std::optional<Folder> member = enter(folder, name, depth);
            if (!member) continue;
            if (looks_like_git_directory(member->path())) read_own_files(*member);
            search(*member, depth + 1);
        }
    }

    void note(const Folder& folder, const std::string& name) {
        FileState state = folder.read(name);
        if (state.type != FileType::missing) files_.emplace(base::join_path(folder.path(), name), std::move(state));
    }

    ControlFiles files_;
};

}  // namespace

bool looks_like_git_directory(const std::string& path) {
    const auto has = [&](const char* name) {
        return base::file_type(base::join_path(path, name)) != FileType::missing;
    };
    return has("HEAD") && (has("commondir") || (has("objects") && has("refs")));
}

ControlFiles read_control_files(const std::string& directory) {
    if (base::file_type(directory) == FileType::missing && errno == ENOENT) return {};
    Reader reader;
    if (const auto parent = Folder::open(std::string{base::parent_path(directory)})) {
        if (const auto folder = reader.enter(*parent, std::string{base::file_name(directory)}, 0)) {
            reader.read_top(*folder);
        }
    }
    return reader.take();
}

}  // namespace stockade::engine::git
