#include "engine/git/control_files.hpp"

#include <cerrno>

#include "base/path.hpp"

namespace stockade::engine::git {
namespace {

using base::FileType;

constexpr int max_depth = 32;

class Reader {
public:
    void read_git_directory(const Folder& folder, int depth) {
        for (const char* name : {"config", "config.worktree", "commondir", "hooks"}) note(folder, name);
        if (const auto hooks = folder.child("hooks")) {
            for (const std::string& name : hooks->names()) {
                if (!name.ends_with(".sample")) note(*hooks, name);
            }
        }
        if (const auto rebase = enter(folder, "rebase-merge", depth)) {
            for (const char* name : {"git-rebase-todo", "strategy"}) note(*rebase, name);
        }
        if (const auto sequencer = enter(folder, "sequencer", depth)) note(*sequencer, "opts");
        for (const char* name : {"modules", "worktrees"}) {
            if (const auto group = enter(folder, name, depth)) read_group(*group, depth + 1);
        }
    }

    /// Opens a folder, or notes what stands in its place.
    std::optional<Folder> enter(const Folder& parent, const std::string& name, int depth) {
        std::optional<Folder> folder = depth < max_depth ? parent.child(name) : std::nullopt;
        if (!folder) note(parent, name);
        return folder;
    }

    ControlFiles take() { return std::move(files_); }

private:
    /// A submodule's name may hold slashes, so its git directory can be at any depth.
    void read_group(const Folder& group, int depth) {
        for (const std::string& name : group.names()) {
            if (group.type_of(name) == FileType::regular) continue;
            const auto member = enter(group, name, depth);
            if (member && member->type_of("HEAD") != FileType::missing) {
                read_git_directory(*member, depth + 1);
            } else if (member) {
                read_group(*member, depth + 1);
            }
        }
    }

    void note(const Folder& folder, const std::string& name) {
        FileState state = folder.read(name);
        if (state.type != FileType::missing) files_.emplace(base::join_path(folder.path(), name), std::move(state));
    }

    ControlFiles files_;
};

}  // namespace

ControlFiles read_control_files(const std::string& directory) {
    if (base::file_type(directory) == FileType::missing && errno == ENOENT) return {};
    Reader reader;
    if (const auto parent = Folder::open(std::string{base::parent_path(directory)})) {
        if (const auto folder = reader.enter(*parent, std::string{base::file_name(directory)}, 0)) {
            reader.read_git_directory(*folder, 0);
        }
    }
    return reader.take();
}

}  // namespace stockade::engine::git
