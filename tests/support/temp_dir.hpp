#pragma once

#include <string>
#include <string_view>

namespace stockade::tests {

/// A fresh directory, removed with its contents on destruction.
class TempDir {
public:
    /// Made under /var/tmp by default, since both screening and the sandbox treat /tmp specially.
    explicit TempDir(std::string_view parent = "/var/tmp");
    TempDir(const TempDir&) = delete;
    TempDir& operator=(const TempDir&) = delete;
    ~TempDir();

    [[nodiscard]] const std::string& path() const { return path_; }
    [[nodiscard]] std::string operator/(std::string_view relative) const;

    /// Writes a file, with its missing parents, and returns its path.
    std::string write(std::string_view relative, std::string_view content) const;

private:
    std::string path_;
};

}  // namespace stockade::tests
