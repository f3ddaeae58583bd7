#pragma once

#include <mutex>
#include <string>

#include "base/host.hpp"
#include "base/locked_folder.hpp"

namespace stockade::engine {

/// Where stockade makes the workspaces of forks. It cannot be in its own folders, which no sandbox may write.
std::string forks_directory(const base::Host& host);

/// A fork's workspace that lasts as long as this object. Those that killed processes left go when the next is made.
class ForkFolder {
public:
    /// It gets the name of `original`.
    ForkFolder(const base::Host& host, const std::string& original);
    ForkFolder(const ForkFolder&) = delete;
    ForkFolder& operator=(const ForkFolder&) = delete;
    ~ForkFolder() { remove(); }

    [[nodiscard]] const std::string& workspace() const { return workspace_; }

    /// With its private folders. Any thread may call it, any number of times.
    void remove();

private:
    base::LockedFolder root_;
    std::string workspace_, scratch_;
    std::once_flag removal_;
};

}  // namespace stockade::engine
