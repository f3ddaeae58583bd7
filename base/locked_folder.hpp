#pragma once

#include <string>

#include "base/fd.hpp"

namespace stockade::base {

/// flock(2), going on after a signal. Returns false where the filesystem has no locks.
bool wait_for_lock(const Fd& file, int operation);

/// Empty if the folder is missing, or somebody else has locked it.
Fd try_to_lock(const std::string& folder);

/// A new private folder that is removed with this object. Its lock tells it from those that killed processes left.
class LockedFolder {
public:
    /// Makes `parent` if need be, and removes such leftovers from it. Throws base::Error.
    explicit LockedFolder(const std::string& parent);
    LockedFolder(const LockedFolder&) = delete;
    LockedFolder& operator=(const LockedFolder&) = delete;
    ~LockedFolder();

    /// Free of symlinks.
    [[nodiscard]] const std::string& path() const { return path_; }

private:
    std::string path_;
    Fd lock_;
};

}  // namespace stockade::base
