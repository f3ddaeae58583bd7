#pragma once

#include <chrono>
#include <cstdint>
#include <string>

#include "base/fd.hpp"
#include "base/host.hpp"

namespace stockade::engine {

/// The folders that are private to a workspace and last between its runs.
struct Scratch {
    std::string root;

    [[nodiscard]] std::string tmp() const { return root + "/tmp"; }
    [[nodiscard]] std::string var_tmp() const { return root + "/var-tmp"; }
    [[nodiscard]] std::string cache() const { return root + "/cache"; }
    /// Copies of the user's git settings. Unlike the others, it is read-only inside.
    [[nodiscard]] std::string git() const { return root + "/git"; }
};

/// A file name that stands for the workspace.
std::string workspace_key(const std::string& workspace);

Scratch scratch_for(const base::Host& host, const std::string& workspace);

struct Retention {
    std::chrono::hours interval{24};  ///< Between two prunings.
    std::chrono::hours tmp_age{24 * 7};
    std::chrono::hours cache_age{24 * 30};  ///< Also of everything that belongs to a workspace no longer in use.
    std::uint64_t size = std::uint64_t{8} << 30;
};

/// Creates the folders, and keeps other processes from pruning them while it lives.
class ScratchLease {
public:
    explicit ScratchLease(Scratch scratch);

    [[nodiscard]] const Scratch& folders() const { return scratch_; }

    /// Whether no other run is using the folders. Only for when this run is over.
    [[nodiscard]] bool claim() const;

    /// Removes what is too old, then the oldest until the rest is small enough. Costs one system call unless it is due.
    void prune(const Retention& retention = {}) const;

private:
    Scratch scratch_;
    base::Fd root_;
};

}  // namespace stockade::engine
