#include "support/temp_dir.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"

namespace stockade::tests {

TempDir::TempDir(std::string_view parent) : path_{base::join_path(base::real_path(parent), "stockade-test-XXXXXX")} {
    if (::mkdtemp(path_.data()) == nullptr) base::throw_errno("create", path_);
}

TempDir::~TempDir() {
    base::remove_tree(path_);
}

std::string TempDir::operator/(std::string_view relative) const {
    return base::join_path(path_, relative);
}

std::string TempDir::write(std::string_view relative, std::string_view content) const {
    std::string file = *this / relative;
    base::make_directories(std::string{base::parent_path(file)});
    base::replace_file(file, content, 0644);
    return file;
}

}  // namespace stockade::tests
