#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/guard/folder.hpp"
#include "engine/set_aside.hpp"

namespace stockade::engine {

/// Takes what a run planted into a folder of its own in the state directory, and keeps the list.
class Quarantine {
public:
    Quarantine(std::string state_directory, std::string workspace)
        : state_directory_{std::move(state_directory)}, workspace_{std::move(workspace)} {}

    /// Moves a file, a link or a tree out of the way. Its folder has to be a real path.
    void take(const std::string& path);

    /// Keeps a copy of a file that is about to be rewritten without the parts named in `removed`.
    void keep_copy(const std::string& path, const std::string& content, const std::string& removed);

    /// Tells the user of a path that the run had removed.
    void note_put_back(const std::string& path);

    /// Runs one repair. If it fails, that is noted, so that the others still happen.
    void attempt(const std::string& path, const std::function<void()>& repair);

    [[nodiscard]] const std::vector<SetAside>& items() const { return items_; }
    [[nodiscard]] const std::vector<std::string>& failures() const { return failures_; }
    [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }

private:
    /// Empty if the state directory cannot be written.
    std::string new_place_for(const std::string& path);
    [[nodiscard]] std::string shown(const std::string& path) const;

    std::string state_directory_;
    std::string workspace_;
    std::string folder_;
    std::vector<SetAside> items_;
    std::vector<std::string> failures_;
    std::vector<std::string> notices_;
};

/// Puts a file or a link at a path whose folder is real, if that folder is still there.
void put_back(const std::string& path, const FileState& state);

}  // namespace stockade::engine
