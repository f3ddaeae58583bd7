#include "base/locked_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"

namespace stockade::base {

bool wait_for_lock(const Fd& file, int operation) {
    return TEMP_FAILURE_RETRY(::flock(file.get(), operation)) == 0;
}

Fd try_to_lock(const std::string& folder) {
    Fd lock{::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)};
    if (lock && ::flock(lock.get(), LOCK_EX | LOCK_NB) != 0) lock.reset();
    return lock;
}

LockedFolder::LockedFolder(const std::string& parent) {
    make_directories(parent);
    const std::string real_parent = real_path(parent);
    // Or another process could take the new folder for a leftover before it is locked.
    const Fd turn = open_file(real_parent, O_RDONLY | O_DIRECTORY);
    if (!wait_for_lock(turn, LOCK_EX)) throw_errno("lock", parent);
    for (const std::string& name : list_directory(real_parent)) {
        const std::string other = join_path(real_parent, name);
        if (const Fd leftover = try_to_lock(other)) remove_tree(other);
    }
    path_ = join_path(real_parent, "XXXXXX");
    if (::mkdtemp(path_.data()) == nullptr) throw_errno("make a folder in", parent);
    lock_ = try_to_lock(path_);
    if (!lock_) throw_errno("lock", path_);
}

LockedFolder::~LockedFolder() {
    remove_tree(path_);
}

}  // namespace stockade::base
