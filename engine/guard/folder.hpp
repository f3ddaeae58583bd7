#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/fd.hpp"
#include "base/file.hpp"

namespace stockade::engine {

struct FileState {
    base::FileType type = base::FileType::missing;  ///< `other` also for a file too large to read.
    std::string content;                            ///< A file's bytes, or a link's target.
    mode_t mode = 0;
    bool has_other_names = false;  ///< Whether it has hard links, through which it could be changed later.

    [[nodiscard]] bool has_content_of(const FileState& other) const {
        return type == other.type && content == other.content;
    }
};

/// A folder whose contents untrusted code chose. No operation follows a link or blocks, and the owner's permissions are
/// put back where taking them away would hide something. Those that change it throw base::Error on failure.
class Folder {
public:
    /// Nothing if a part of the absolute `path` is missing, a link, or not a folder.
    static std::optional<Folder> open(const std::string& path);

    [[nodiscard]] std::optional<Folder> child(const std::string& name) const;
    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::vector<std::string> names() const;
    [[nodiscard]] base::FileType type_of(const std::string& name) const;
    [[nodiscard]] FileState read(const std::string& name) const;

    /// Puts a file or a link in place, in one step.
    void write(const std::string& name, const FileState& state) const;

    /// Moves an entry to the absolute path `destination`, and returns where it is now: if it cannot be moved or copied
    /// there, it stays in this folder under another name.
    [[nodiscard]] std::string move_out(const std::string& name, const std::string& destination) const;

private:
    Folder(base::Fd fd, std::string path) : fd_{std::move(fd)}, path_{std::move(path)} {}

    /// A path to the entry that goes through the descriptor.
    [[nodiscard]] std::string anchored(const std::string& name) const;
    bool copy_out(const std::string& name, const std::string& destination, int depth, std::size_t& budget) const;

    base::Fd fd_;
    std::string path_;
};

}  // namespace stockade::engine
