#include "engine/session/snapshots/fork_folder.hpp"

#include "base/file.hpp"
#include "base/path.hpp"
#include "engine/scratch.hpp"

namespace stockade::engine {

std::string forks_directory(const base::Host& host) {
    return base::real_path(host.cache_directory() + "-forks");
}

ForkFolder::ForkFolder(const base::Host& host, const std::string& original)
    : root_{forks_directory(host)},
      workspace_{base::join_path(root_.path(), base::file_name(original))},
      scratch_{scratch_for(host, workspace_).root} {}

void ForkFolder::remove() {
    std::call_once(removal_, [this] {
        base::remove_tree(root_.path());
        base::remove_tree(scratch_);
    });
}

}  // namespace stockade::engine
