#include "engine/scratch.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <ctime>
#include <vector>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"

namespace stockade::engine {
namespace {

constexpr std::size_t key_size = 32;
constexpr int max_depth = 64;

/// A top-level file or tree, which is kept or removed whole: half a cache is worse than none.
struct Usage {
    std::string path;
    std::time_t last_change = 0;
    std::uint64_t bytes = 0;
};

bool is_older(std::time_t time, std::chrono::hours age) {
    return std::chrono::seconds{std::time(nullptr) - time} >= age;
}

void measure(const std::string& path, Usage& usage, int depth) {
    struct stat status {};
    if (depth > max_depth || ::lstat(path.c_str(), &status) != 0) return;
    // Not the modification time, which archives set to long ago.
    usage.last_change = std::max(usage.last_change, status.st_ctime);
    usage.bytes += static_cast<std::uint64_t>(status.st_blocks) * S_BLKSIZE;
    if (!S_ISDIR(status.st_mode)) return;
    for (const std::string& name : base::list_directory(path)) measure(base::join_path(path, name), usage, depth + 1);
}

void prune_contents(const Scratch& scratch, const Retention& retention) {
    std::vector<Usage> kept;
    std::uint64_t total = 0;
    for (const std::string& folder : {scratch.tmp(), scratch.var_tmp(), scratch.cache()}) {
        for (const std::string& name : base::list_directory(folder)) {
            Usage usage{base::join_path(folder, name)};
            measure(usage.path, usage, 0);
            if (is_older(usage.last_change, folder == scratch.cache() ? retention.cache_age : retention.tmp_age)) {
                base::remove_tree(usage.path);
                continue;
            }
            total += usage.bytes;
            kept.push_back(std::move(usage));
        }
    }
    std::sort(kept.begin(), kept.end(), [](const Usage& a, const Usage& b) { return a.last_change < b.last_change; });
    for (auto oldest = kept.begin(); oldest != kept.end() && total > retention.size; ++oldest) {
        base::remove_tree(oldest->path);
        total -= oldest->bytes;
    }
}

/// Whether a workspace's root was last pruned `age` ago and no other run uses it. If so, it is now locked.
bool claim_if_older(const base::Fd& root, std::chrono::hours age) {
    struct stat status {};
    return ::fstat(root.get(), &status) == 0 && is_older(status.st_mtime, age) &&
           ::flock(root.get(), LOCK_EX | LOCK_NB) == 0;
}

void remove_abandoned(const std::string& all, std::chrono::hours age) {
    for (const std::string& name : base::list_directory(all)) {
        const std::string path = base::join_path(all, name);
        const base::Fd root{::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
        if (root && claim_if_older(root, age)) base::remove_tree(path);
    }
}

/// An earlier run may have changed the mode.
void provide(const std::string& folder, mode_t mode) {
    struct stat status {};
    if (::stat(folder.c_str(), &status) == 0 && (status.st_mode & ALLPERMS) == mode) return;
    base::make_directories(folder);
    base::checked(::chmod(folder.c_str(), mode), "set the mode of", folder);
}

}  // namespace

std::string workspace_key(const std::string& workspace) {
    return base::sha256(workspace).substr(0, key_size);
}

Scratch scratch_for(const base::Host& host, const std::string& workspace) {
    return {base::real_path(host.cache_directory()) + "/workspaces-v1/" + workspace_key(workspace)};
}

ScratchLease::ScratchLease(Scratch scratch) : scratch_{std::move(scratch)} {
    provide(scratch_.root, S_IRWXU);
    root_ = base::open_file(scratch_.root, O_RDONLY | O_DIRECTORY);
    // Without waiting: at worst, a pruning that is under way removes an old file during this run.
    ::flock(root_.get(), LOCK_SH | LOCK_NB);
    provide(scratch_.tmp(), S_ISVTX | ACCESSPERMS);
    provide(scratch_.var_tmp(), S_ISVTX | ACCESSPERMS);
    provide(scratch_.cache(), S_IRWXU);
}

bool ScratchLease::claim() const {
    return ::flock(root_.get(), LOCK_EX | LOCK_NB) == 0;
}

void ScratchLease::prune(const Retention& retention) const {
    if (!claim_if_older(root_, retention.interval)) return;
    ::futimens(root_.get(), nullptr);
    prune_contents(scratch_, retention);
    remove_abandoned(std::string{base::parent_path(scratch_.root)}, retention.cache_age);
}

}  // namespace stockade::engine
