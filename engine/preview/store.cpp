#include "engine/preview/store.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/locked_folder.hpp"
#include "base/path.hpp"
#include "engine/preview/manifest.hpp"

namespace stockade::engine {
namespace {

constexpr std::size_t preview_id_size = 8;
constexpr std::time_t preview_lifetime = 7L * 24 * 60 * 60;
constexpr std::size_t max_previews = 50;
constexpr std::uint64_t max_preview_bytes = std::uint64_t{4} << 30;
constexpr std::size_t max_manifest_size = std::size_t{1} << 30;

std::string preview_store(const base::Host& host) {
    return base::real_path(host.state_directory()) + "/previews";
}

std::string manifest_in(const std::string& folder) {
    return folder + "/manifest";
}

std::string tree_folder_in(const std::string& folder, std::size_t index) {
    return fmt::format("{}/{}", folder, index);
}

bool is_preview_id(const std::string& text) {
    return text.size() == preview_id_size && text.find_first_not_of("0123456789abcdef") == std::string::npos;
}

std::string completed_folder(const base::Host& host, const std::string& id) {
    std::string folder = base::join_path(preview_store(host), id);
    if (is_preview_id(id) && base::file_type(manifest_in(folder)) != base::FileType::missing) return folder;
    throw base::Error{fmt::format(
        "there is no preview \"{}\": it may have been applied or discarded, or have expired (see 'stockade previews')",
        id)};
}

/// The manifest goes first, so that nobody finds half a preview.
bool remove_preview(const std::string& folder) {
    return base::remove_tree(manifest_in(folder)) && base::remove_tree(folder);
}

struct StoredPreview {
    std::pair<std::time_t, long> completed;
    std::string id;
    std::uint64_t bytes = 0;
};

/// Returns the ids that are left, oldest first. The newest is kept whatever its size.
std::vector<std::string> prune_previews(const std::string& store) {
    std::vector<StoredPreview> found;
    std::vector<std::pair<std::string, base::Fd>> abandoned;
    // While this is held, no folder is between being made and being locked.
    base::Fd no_newcomers = base::try_to_lock(store);
    for (const std::string& id : base::list_directory(store)) {
        if (!is_preview_id(id)) continue;
        const std::string folder = base::join_path(store, id);
        base::Fd unused = no_newcomers ? base::try_to_lock(folder) : base::Fd{};
        struct stat status {};
        if (::stat(manifest_in(folder).c_str(), &status) == 0) {
            found.push_back({{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, id, stored_bytes(manifest_in(folder))});
        } else if (unused) {
            abandoned.emplace_back(folder, std::move(unused));
        }
    }
    no_newcomers.reset();
    for (const auto& [folder, lock] : abandoned) base::remove_tree(folder);

    std::ranges::sort(found, std::greater{}, &StoredPreview::completed);
    std::vector<std::string> kept;
    std::uint64_t total = 0;
    for (const StoredPreview& each : found) {
        const bool fits = kept.empty() || (kept.size() < max_previews && total + each.bytes <= max_preview_bytes);
        if (fits && std::time(nullptr) - each.completed.first < preview_lifetime) {
            kept.insert(kept.begin(), each.id);
            total += each.bytes;
        } else {
            remove_preview(base::join_path(store, each.id));
        }
    }
    return kept;
}

/// Nothing is flushed to the disk, so a power cut can leave a file missing or cut short.
bool has_all_files(const ChangedTree& tree) {
    const base::Fd files{::open(tree.files.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)};
    return std::ranges::all_of(tree.changes, [&](const Change& change) {
        struct stat status {};
        return change.kind == Change::Kind::deleted ||
               (::fstatat(files.get(), change.path.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                (status.st_mode & S_IFMT) == (change.mode & S_IFMT) &&
                (!S_ISREG(status.st_mode) || static_cast<std::uint64_t>(status.st_size) == change.size));
    });
}

}  // namespace

PreviewFolder::PreviewFolder(const base::Host& host) : store_{preview_store(host)} {
    base::make_directories(store_);
    const base::Fd no_pruning = base::open_file(store_, O_RDONLY | O_DIRECTORY);
    base::wait_for_lock(no_pruning, LOCK_SH);
    for (;;) {
        std::uint32_t bits = 0;
        base::checked(::getrandom(&bits, sizeof bits, 0), "get", "random bytes");
        id_ = fmt::format("{:08x}", bits);
        path_ = base::join_path(store_, id_);
        if (::mkdir(path_.c_str(), S_IRWXU) == 0) break;
        if (errno != EEXIST) base::throw_errno("create", path_);
    }
    lock_ = base::try_to_lock(path_);
}

PreviewFolder::~PreviewFolder() {
    if (!is_complete_) base::remove_tree(path_);
}

std::string PreviewFolder::tree_folder(std::size_t index) const {
    return tree_folder_in(path_, index);
}

void PreviewFolder::complete(const Preview& preview) {
    const std::string manifest = manifest_in(path_);
    const std::string draft = manifest + ".new";
    base::write_all(base::open_file(draft, O_WRONLY | O_CREAT | O_EXCL).get(), to_manifest(preview), draft);
    base::checked(::rename(draft.c_str(), manifest.c_str()), "write", manifest);
    is_complete_ = true;
    prune_previews(store_);
}

Preview load_preview(const base::Host& host, const std::string& id) {
    const std::string folder = completed_folder(host, id);
    const std::string bytes = base::read_file(manifest_in(folder), max_manifest_size);
    if (is_newer_manifest(bytes)) {
        throw base::Error{fmt::format("preview {} was made by a newer stockade: use that, or discard it", id)};
    }
    std::optional<Preview> preview = parse_manifest(bytes);
    for (std::size_t index = 0; preview && index < preview->trees.size(); ++index) {
        preview->trees[index].files = files_in(tree_folder_in(folder, index));
    }
    if (!preview || !std::ranges::all_of(preview->trees, has_all_files)) {
        throw base::Error{fmt::format("preview {} is damaged: discard it, and run the command again", id)};
    }
    preview->id = id;
    return std::move(*preview);
}

void discard_preview(const base::Host& host, const std::string& id) {
    const std::string folder = completed_folder(host, id);
    if (!remove_preview(folder)) throw base::Error{fmt::format("cannot remove all of {}", folder)};
}

std::vector<std::string> preview_ids(const base::Host& host) {
    return prune_previews(preview_store(host));
}

}  // namespace stockade::engine
