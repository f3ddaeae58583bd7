#include "engine/guard/guard.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "base/locked_folder.hpp"
#include "base/path.hpp"
#include "engine/guard/review.hpp"
#include "engine/scratch.hpp"

namespace stockade::engine {
namespace {

constexpr std::size_t max_baseline_size = 256 << 20;

/// Closing a removed marker frees its blocks, which can wait for the disk. Other runs need not wait too.
void release(base::Fd& marker, const base::Fd& folder) {
    ::flock(marker.get(), LOCK_UN);
    ::flock(folder.get(), LOCK_UN);
    marker.reset();
}

}  // namespace

Guard::Guard(const std::string& state_directory, const std::string& workspace)
    : workspace_{workspace},
      folder_path_{state_directory + "/running/" + workspace_key(workspace)},
      quarantine_{state_directory, workspace} {
    base::make_directories(folder_path_);
    folder_ = base::open_file(folder_path_, O_RDONLY | O_DIRECTORY);
    base::wait_for_lock(folder_, LOCK_EX);
    for (const std::string& name : base::list_directory(folder_path_)) take_over(base::join_path(folder_path_, name));
}

void Guard::take_over(const std::string& path) {
    const base::Fd marker = base::open_file(path, O_RDONLY);
    const bool is_abandoned = ::flock(marker.get(), LOCK_EX | LOCK_NB) == 0;
    std::optional<Baseline> baseline = parse_baseline(base::read_all(marker.get(), max_baseline_size, path));
    if (!is_abandoned) {
        if (baseline) running_.push_back(std::move(*baseline));
    } else if (!baseline || review(*baseline)) {
        // One that is cut short was being written, so its run never started.
        ::unlink(path.c_str());
    }
}

void Guard::arm(const Watchlist& watchlist) {
    if (!watchlist.root.empty() && !git::looks_like_git_directory(watchlist.root)) baseline_.root = watchlist.root;
    for (const Place& place : watchlist.places) baseline_.watched.push_back({place});
    baseline_.git_directories = watchlist.git_directories;
    baseline_.granted = watchlist.granted;
    for (const std::string& directory : watchlist.git_directories) {
        baseline_.git_files.merge(git::read_control_files(directory));
    }
    baseline_.exposed = watchlist.exposed;
    baseline_.exposed_files = read_exposed(watchlist.exposed);
    for (const Baseline& earlier : running_) {
        inherit(earlier, watchlist);
        inherit_exposed(earlier);
    }

    if (!baseline_.root.empty() || !baseline_.watched.empty() || !baseline_.git_directories.empty() ||
        !baseline_.exposed.empty()) {
        marker_path_ = folder_path_ + "/XXXXXX";
        marker_.reset(base::checked(::mkostemp(marker_path_.data(), O_CLOEXEC), "write in", folder_path_));
        base::wait_for_lock(marker_, LOCK_EX);
        base::write_all(marker_.get(), serialize(baseline_), marker_path_);
    }
    ::flock(folder_.get(), LOCK_UN);
}

/// What a run that is still going has planted must not count as the user's: once that run's guard has taken it away,
/// this run could plant it again.
void Guard::inherit(const Baseline& earlier, const Watchlist& watchlist) {
    if (!earlier.root.empty()) baseline_.root = watchlist.root;
    for (const Baseline::Watched& watched : earlier.watched) {
        const auto is_same = [&](const Place& place) { return place.path == watched.place.path; };
        const auto mine = std::find_if(baseline_.watched.begin(), baseline_.watched.end(),
                                       [&](const Baseline::Watched& own) { return is_same(own.place); });
        if (mine != baseline_.watched.end()) {
            *mine = {watched.place, identity_of(watched.place.path)};
        } else if (std::any_of(watchlist.covered.begin(), watchlist.covered.end(), is_same)) {
            baseline_.watched.push_back({watched.place, identity_of(watched.place.path)});
        }
    }
    for (const std::string& directory : earlier.git_directories) {
        std::vector<std::string>& mine = baseline_.git_directories;
        const auto is_inside = [&](const auto& file) { return base::is_within(file.first, directory); };
        if (std::find(mine.begin(), mine.end(), directory) == mine.end()) {
            // A repository that the earlier run made can be taken away, and with it the mount that covers it here.
            const bool was_there = std::any_of(earlier.git_files.begin(), earlier.git_files.end(), is_inside);
            if (was_there || watchlist.root.empty()) continue;
            mine.push_back(directory);
        }
        std::erase_if(baseline_.git_files, is_inside);
        std::copy_if(earlier.git_files.begin(), earlier.git_files.end(),
                     std::inserter(baseline_.git_files, baseline_.git_files.end()), is_inside);
    }
}

/// Likewise, what it has changed must not be put back.
void Guard::inherit_exposed(const Baseline& earlier) {
    const auto forget = [&](const std::string& root) {
        std::erase_if(baseline_.exposed_files, [&](const auto& file) { return base::is_within(file.first, root); });
        std::erase(baseline_.exposed, root);
    };
    for (const Baseline::Watched& watched : earlier.watched) {
        if (!watched.place.exists) forget(watched.place.real);
    }
    for (const std::string& root : std::vector{baseline_.exposed}) {
        const auto holds_it = [&](const std::string& directory) { return base::is_within(root, directory); };
        if (std::ranges::any_of(earlier.git_directories, holds_it) && !earlier.git_files.contains(root)) forget(root);
    }
    std::ranges::for_each(earlier.exposed, forget);
    baseline_.exposed.insert(baseline_.exposed.end(), earlier.exposed.begin(), earlier.exposed.end());
    baseline_.exposed_files.insert(earlier.exposed_files.begin(), earlier.exposed_files.end());
}

void Guard::finish() {
    if (!marker_) return;
    base::wait_for_lock(folder_, LOCK_EX);
    if (review(baseline_)) ::unlink(marker_path_.c_str());
    release(marker_, folder_);
}

void Guard::stand_down() {
    if (!marker_) return;
    base::wait_for_lock(folder_, LOCK_EX);
    ::unlink(marker_path_.c_str());
    release(marker_, folder_);
}

void Guard::hand_over(std::vector<SetAside>& set_aside, std::vector<std::string>& notices) const {
    append(set_aside, quarantine_.items());
    append(notices, quarantine_.notices());
    append(notices, quarantine_.failures());
}

bool Guard::review(const Baseline& baseline) {
    const std::size_t failures = quarantine_.failures().size();
    review_places(baseline, quarantine_);
    review_git(baseline, workspace_, quarantine_);
    review_exposed(baseline, quarantine_);
    return quarantine_.failures().size() == failures;
}

}  // namespace stockade::engine
