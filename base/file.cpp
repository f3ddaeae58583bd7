#include "base/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/units.hpp"

namespace stockade::base {
namespace {

constexpr int max_removal_depth = 512;

std::vector<std::string> names_in(int parent, const char* name) {
    std::vector<std::string> names;
    Fd fd{::openat(parent, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC)};
    const auto close = [](DIR* stream) { ::closedir(stream); };
    const std::unique_ptr<DIR, decltype(close)> directory{fd ? ::fdopendir(fd.get()) : nullptr};
    if (!directory) return names;
    fd.release();
    while (const dirent* entry = ::readdir(directory.get())) {
        const std::string_view found = entry->d_name;
        if (found != "." && found != "..") names.emplace_back(found);
    }
    return names;
}

std::string read_up_to(int fd, std::size_t limit, std::string_view name) {
    std::string bytes;
    while (bytes.size() < limit) {
        const std::size_t filled = bytes.size();
        bytes.resize(std::min(limit, filled + std::clamp<std::size_t>(filled, 4096, 65536)));
        const ssize_t count = ::read(fd, bytes.data() + filled, bytes.size() - filled);
        if (count < 0 && errno != EINTR) throw_errno("read", name);
        bytes.resize(filled + static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
        if (count == 0) break;
    }
    return bytes;
}

bool remove_at(int parent, const char* name, int depth) {
    if (::unlinkat(parent, name, 0) == 0 || errno == ENOENT) return true;
    const Fd directory{::openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (!directory || depth > max_removal_depth) return false;
    // Through the descriptor, so that a symlink swapped in meanwhile is not followed.
    ::chmod(fmt::format("/proc/self/fd/{}", directory.get()).c_str(), 0700);
    for (const std::string& child : names_in(directory.get(), ".")) {
        remove_at(directory.get(), child.c_str(), depth + 1);
    }
    return ::unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

/// The file has no name until it is complete, so a kill leaves no draft. False if that cannot be done here.
bool create_whole(const std::string& path, std::string_view content, mode_t mode) {
    const Fd file{::open(std::string{parent_path(path)}.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, mode)};
    if (!file) return false;
    write_all(file.get(), content, path);
    const std::string handle = fmt::format("/proc/self/fd/{}", file.get());
    return ::fchmod(file.get(), mode) == 0 && ::fdatasync(file.get()) == 0 &&
           ::linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

}  // namespace

FileType file_type(const std::string& path) {
    struct stat status {};
    if (::lstat(path.c_str(), &status) != 0) return FileType::missing;
    if (S_ISREG(status.st_mode)) return FileType::regular;
    if (S_ISDIR(status.st_mode)) return FileType::directory;
    return S_ISLNK(status.st_mode) ? FileType::symlink : FileType::other;
}

std::optional<std::string> read_link(const std::string& path) {
    std::array<char, PATH_MAX> target;
    const ssize_t size = ::readlink(path.c_str(), target.data(), target.size());
    if (size < 0) return std::nullopt;
    return std::string{target.data(), static_cast<std::size_t>(size)};
}

std::vector<std::string> list_directory(const std::string& path) {
    std::vector<std::string> names = names_in(AT_FDCWD, path.c_str());
    std::sort(names.begin(), names.end());
    return names;
}

Fd open_file(const std::string& path, int flags, mode_t mode) {
    return Fd{checked(::open(path.c_str(), flags | O_CLOEXEC, mode), "open", path)};
}

std::string read_all(int fd, std::size_t limit, std::string_view name) {
    std::string bytes = read_up_to(fd, limit + 1, name);
    if (bytes.size() > limit) throw Error{fmt::format("{} is larger than the limit of {}", name, format_size(limit))};
    return bytes;
}

std::string read_file(const std::string& path, std::size_t limit) {
    return read_all(open_file(path, O_RDONLY).get(), limit, path);
}

std::optional<std::string> peek_file(const std::string& path, std::size_t limit) {
    struct stat status {};
    if (::stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
    const Fd file{::open(path.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
    if (!file) return std::nullopt;
    try {
        return read_up_to(file.get(), limit, path);
    } catch (const Error&) {
        return std::nullopt;
    }
}

void write_all(int fd, std::string_view bytes, std::string_view name) {
    while (!bytes.empty()) {
        const ssize_t count = ::write(fd, bytes.data(), bytes.size());
        if (count < 0 && errno == EINTR) continue;
        bytes.remove_prefix(static_cast<std::size_t>(checked(count, "write", name)));
    }
}

void replace_file(const std::string& path, std::string_view content, mode_t mode) {
    if (file_type(path) == FileType::missing && create_whole(path, content, mode)) return;
    std::string draft = path + ".XXXXXX";
    const Fd file{checked(::mkostemp(draft.data(), O_CLOEXEC), "write", path)};
    try {
        write_all(file.get(), content, path);
        checked(::fchmod(file.get(), mode), "set the mode of", path);
        checked(::fdatasync(file.get()), "write", path);
        checked(::rename(draft.c_str(), path.c_str()), "replace", path);
    } catch (...) {
        ::unlink(draft.c_str());
        throw;
    }
}

void make_directories(const std::string& path) {
    if (::mkdir(path.c_str(), 0700) == 0 || errno == EEXIST) return;
    const std::string_view parent = parent_path(path);
    if (errno != ENOENT || parent == path) throw_errno("create", path);
    make_directories(std::string{parent});
    if (::mkdir(path.c_str(), 0700) != 0 && errno != EEXIST) throw_errno("create", path);
}

bool remove_tree(const std::string& path) noexcept {
    try {
        return remove_at(AT_FDCWD, path.c_str(), 0);
    } catch (const std::exception&) {
        return false;
    }
}

}  // namespace stockade::base
