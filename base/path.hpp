#pragma once

#include <string>
#include <string_view>

namespace stockade::base {

/// Whether `path` is `directory` or lies below it. Both are absolute and normal; an empty `directory` holds nothing.
constexpr bool is_within(std::string_view path, std::string_view directory) {
    if (directory.empty() || path.size() < directory.size()) return false;
    const bool ends_there = path.size() == directory.size() || path[directory.size()] == '/' || directory == "/";
    return ends_there && path.starts_with(directory);
}

/// `path` if it is absolute, else `directory/path`.
std::string join_path(std::string_view directory, std::string_view path);

/// All but the last component. The parent of "/" is "/", and that of a bare name is ".".
constexpr std::string_view parent_path(std::string_view path) {
    const std::size_t slash = path.rfind('/');
    return slash == std::string_view::npos ? "." : path.substr(0, slash == 0 ? 1 : slash);
}

constexpr std::string_view file_name(std::string_view path) {
    return path.substr(path.rfind('/') + 1);
}

/// An order for tables of paths. They share long beginnings, so their lengths tell them apart sooner.
struct ShorterFirst {
    using is_transparent = void;

    constexpr bool operator()(std::string_view one, std::string_view other) const {
        return one.size() != other.size() ? one.size() < other.size() : one < other;
    }
};

/// Removes `.`, `..` and extra slashes from an absolute path, without looking at the disk.
std::string normal_path(std::string_view path);

/// Resolves an absolute path as the kernel would, through symlinks and `..`. It need not exist.
std::string real_path(std::string_view path);

/// Replaces a leading `~` or `~/`.
std::string expand_home(std::string_view path, std::string_view home);

}  // namespace stockade::base
