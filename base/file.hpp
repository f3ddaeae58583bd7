#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/fd.hpp"

namespace stockade::base {

enum class FileType { missing, regular, directory, symlink, other };

/// What is at a path, without following a final symlink. A path that cannot be examined is `missing`.
FileType file_type(const std::string& path);

/// A symlink's content; nothing for any other kind of file.
std::optional<std::string> read_link(const std::string& path);

/// A directory's names, sorted; empty if it cannot be listed.
std::vector<std::string> list_directory(const std::string& path);

/// open(2) with O_CLOEXEC. Throws on failure.
Fd open_file(const std::string& path, int flags, mode_t mode = 0600);

/// Reads to the end. Throws, naming `name`, as soon as there is more than `limit`.
std::string read_all(int fd, std::size_t limit, std::string_view name);
std::string read_file(const std::string& path, std::size_t limit);

/// Up to `limit` bytes from the start of a regular file; nothing if it is missing, unreadable or of another kind.
/// Never blocks on a FIFO or a device, so it is safe on paths that untrusted code chose.
std::optional<std::string> peek_file(const std::string& path, std::size_t limit);

void write_all(int fd, std::string_view bytes, std::string_view name);

/// Replaces a file by rename, so that a reader sees the old content or the new one.
void replace_file(const std::string& path, std::string_view content, mode_t mode = 0600);

/// Makes a directory and its missing parents, private to the user.
void make_directories(const std::string& path);

/// Removes a file or a tree, read-only directories included, and follows no symlink. Returns whether it is gone.
bool remove_tree(const std::string& path) noexcept;

}  // namespace stockade::base
