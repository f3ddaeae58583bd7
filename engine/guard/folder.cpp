#include "engine/guard/folder.hpp"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::engine {
namespace {

using base::FileType;

constexpr std::size_t max_file_size = 16 << 20;
constexpr std::size_t max_copy_size = 64 << 20;
constexpr std::size_t cost_of_an_entry = 4096;
constexpr int max_copy_depth = 64;

std::string path_of(const base::Fd& fd) {
    return fmt::format("/proc/self/fd/{}", fd.get());
}

/// Examines an open file, and gives its owner the permissions in `needed`.
struct stat unlock(const base::Fd& fd, mode_t needed) {
    struct stat status {};
    ::fstat(fd.get(), &status);
    if ((status.st_mode & needed) != needed && status.st_uid == ::geteuid()) {
        ::chmod(path_of(fd).c_str(), (status.st_mode & ALLPERMS) | needed);
    }
    return status;
}

FileType type_from(mode_t mode) {
    if (S_ISREG(mode)) return FileType::regular;
    if (S_ISDIR(mode)) return FileType::directory;
    return S_ISLNK(mode) ? FileType::symlink : FileType::other;
}

/// A name that the run cannot have taken in advance.
std::string unique_name(std::string_view purpose) {
    std::uint64_t random = 0;
    base::checked(::getrandom(&random, sizeof random, 0), "get", "random bytes");
    return fmt::format("stockade-{}-{:016x}", purpose, random);
}

void create(const std::string& path, const FileState& state) {
    if (state.type == FileType::symlink) {
        base::checked(::symlink(state.content.c_str(), path.c_str()), "create", path);
        return;
    }
    const base::Fd file = base::open_file(path, O_WRONLY | O_CREAT | O_EXCL);
    base::write_all(file.get(), state.content, path);
    base::checked(::fchmod(file.get(), state.mode | S_IRUSR | S_IWUSR), "set the mode of", path);
}

}  // namespace

std::optional<Folder> Folder::open(const std::string& path) {
    std::optional<Folder> folder = Folder{base::open_file("/", O_PATH | O_DIRECTORY), "/"};
    for (const std::string_view name : base::split(path, "/")) {
        if (folder) folder = folder->child(std::string{name});
    }
    return folder;
}

std::optional<Folder> Folder::child(const std::string& name) const {
    base::Fd fd{::openat(fd_.get(), name.c_str(), O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (!fd) return std::nullopt;
    unlock(fd, S_IRUSR | S_IXUSR);
    return Folder{std::move(fd), base::join_path(path_, name)};
}

std::vector<std::string> Folder::names() const {
    return base::list_directory(path_of(fd_));
}

FileType Folder::type_of(const std::string& name) const {
    struct stat status {};
    if (::fstatat(fd_.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) return FileType::missing;
    return type_from(status.st_mode);
}

FileState Folder::read(const std::string& name) const {
    const FileType type = type_of(name);
    if (type == FileType::symlink) return {type, base::read_link(anchored(name)).value_or("")};
    if (type != FileType::regular) return {type};

    // It is opened for reading only once it is known to be, and to stay, a regular file.
    const base::Fd handle{::openat(fd_.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC)};
    const struct stat status = unlock(handle, S_IRUSR);
    std::optional<std::string> bytes;
    if (S_ISREG(status.st_mode) && static_cast<std::size_t>(status.st_size) <= max_file_size) {
        bytes = base::peek_file(path_of(handle), max_file_size + 1);
    }
    if (!bytes || bytes->size() > max_file_size) {
        return {FileType::other, fmt::format("{} {}.{}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec)};
    }
    return {type, std::move(*bytes), status.st_mode & ACCESSPERMS, status.st_nlink > 1};
}

void Folder::write(const std::string& name, const FileState& state) const {
    unlock(fd_, S_IRWXU);
    const std::string draft = anchored(unique_name("draft"));
    try {
        create(draft, state);
        base::checked(::rename(draft.c_str(), anchored(name).c_str()), "replace", name);
    } catch (const base::Error&) {
        ::unlink(draft.c_str());
        throw;
    }
}

std::string Folder::move_out(const std::string& name, const std::string& destination) const {
    unlock(fd_, S_IRWXU);
    // Moving a folder to another parent rewrites its `..`.
    if (const std::optional<Folder> folder = child(name)) unlock(folder->fd_, S_IRWXU);
    const std::string source = anchored(name);
    if (::rename(source.c_str(), destination.c_str()) == 0) return destination;

    // This needs no space and cannot be slow. The suffix makes git ignore it among the hooks, and us too.
    const std::string harmless = unique_name("set-aside") + ".sample";
    base::checked(::rename(source.c_str(), anchored(harmless).c_str()), "move", name);
    std::size_t budget = max_copy_size;
    if (copy_out(harmless, destination, 0, budget)) {
        base::remove_tree(anchored(harmless));
        return destination;
    }
    base::remove_tree(destination);
    return base::join_path(path_, harmless);
}

std::string Folder::anchored(const std::string& name) const {
    return path_of(fd_) + '/' + name;
}

bool Folder::copy_out(const std::string& name, const std::string& destination, int depth, std::size_t& budget) const {
    const FileState state = read(name);
    const std::size_t cost = cost_of_an_entry + state.content.size();
    if (cost > budget || depth > max_copy_depth || state.type == FileType::other) return false;
    budget -= cost;
    if (state.type == FileType::directory) {
        const std::optional<Folder> folder = child(name);
        if (!folder || ::mkdir(destination.c_str(), S_IRWXU) != 0) return false;
        const std::vector<std::string> entries = folder->names();
        return std::all_of(entries.begin(), entries.end(), [&](const std::string& entry) {
            return folder->copy_out(entry, base::join_path(destination, entry), depth + 1, budget);
        });
    }
    try {
        create(destination, state);
        return true;
    } catch (const base::Error&) {
        return false;
    }
}

}  // namespace stockade::engine
