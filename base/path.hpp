#pragma once

#include <string>
#include <string_view>

namespace stockade::base {

/// Whether `path` is `directory` or lies below it. Both are absolute and normal; an empty `directory` holds nothing.
bool is_within(std::string_view path, std::string_view directory);

/// `path` if it is absolute, else `directory/path`.
std::string join_path(std::string_view directory, std::string_view path);

/// All but the last component. The parent of "/" is "/", and that of a bare name is ".".
std::string_view parent_path(std::string_view path);
std::string_view file_name(std::string_view path);

/// Removes `.`, `..` and extra slashes from an absolute path, without looking at the disk.
std::string normal_path(std::string_view path);

/// Resolves an absolute path as the kernel would, through symlinks and `..`. It need not exist.
std::string real_path(std::string_view path);

/// Replaces a leading `~` or `~/`.
std::string expand_home(std::string_view path, std::string_view home);

}  // namespace stockade::base
