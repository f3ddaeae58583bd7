#include <sys/stat.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/path.hpp"
#include "engine/guard/review.hpp"

namespace stockade::engine {
namespace {

using base::FileType;

constexpr int max_depth = 8;

void record(const Folder& parent, const std::string& name, int depth, git::ControlFiles& files) {
    const std::optional<Folder> folder = parent.child(name);
    FileState state = folder ? FileState{FileType::directory} : parent.read(name);
    if (state.type == FileType::missing) return;
    files.emplace(base::join_path(parent.path(), name), std::move(state));
    if (!folder || depth == max_depth) return;
    // Agent hosts keep whole work trees there, in which others are working.
    if (depth == 1 && name == "worktrees") return;
    for (const std::string& entry : folder->names()) record(*folder, entry, depth + 1, files);
}

void restore(const std::string& path, const FileState& before) {
    const std::string parent{base::parent_path(path)};
    if (base::real_path(parent) != parent) throw base::Error{"found a link on the way to it"};
    base::make_directories(parent);
    if (before.type == FileType::directory) ::mkdir(path.c_str(), ACCESSPERMS);
    put_back(path, before);
}

}  // namespace

git::ControlFiles read_exposed(const std::vector<std::string>& paths) {
    git::ControlFiles files;
    for (const std::string& path : paths) {
        if (const auto parent = Folder::open(std::string{base::parent_path(path)})) {
            record(*parent, std::string{base::file_name(path)}, 0, files);
        }
    }
    return files;
}

void review_exposed(const Baseline& baseline, Quarantine& quarantine) {
    const git::ControlFiles now = read_exposed(baseline.exposed);
    const auto is_in = [](const git::ControlFiles& files, const auto& file) {
        const auto found = files.find(file.first);
        return found != files.end() && found->second.has_content_of(file.second) &&
               found->second.mode == file.second.mode;
    };
    for (const auto& file : now) {
        if (!is_in(baseline.exposed_files, file)) quarantine.attempt(file.first, [&] { quarantine.take(file.first); });
    }
    for (const auto& file : baseline.exposed_files) {
        if (is_in(now, file) || file.second.type == FileType::other) continue;
        // Hooks alone would not bring back a repository that is gone.
        const auto is_gone_with = [&](const std::string& directory) {
            return base::is_within(file.first, directory) &&
                   base::file_type(std::string{base::parent_path(file.first)}) != FileType::directory;
        };
        if (std::ranges::any_of(baseline.git_directories, is_gone_with)) continue;
        quarantine.attempt(file.first, [&] {
            restore(file.first, file.second);
            if (!now.contains(file.first)) quarantine.note_put_back(file.first);
        });
    }
}

}  // namespace stockade::engine
