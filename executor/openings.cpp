#include "executor/openings.hpp"

#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::executor {
namespace {

using Do = Step::Kind;

/// Whether a sandbox around this one has covered the path, so that nothing is left to deny.
bool is_covered_already(const std::string& path) {
    struct stat status {};
    struct statfs filesystem {};
    if (::stat(path.c_str(), &status) != 0 || ::statfs(path.c_str(), &filesystem) != 0) return false;
    if ((filesystem.f_flags & ST_RDONLY) == 0 || (filesystem.f_flags & ST_NODEV) == 0) return false;
    return S_ISCHR(status.st_mode) || (filesystem.f_type == TMPFS_MAGIC && ::access(path.c_str(), R_OK) != 0);
}

bool shows_something_else(const Step& step) {
    return (step.kind == Do::bind_read || step.kind == Do::bind_write) && step.argument != step.path;
}

bool covers(const Step& step) {
    return step.kind == Do::cover_file || (step.kind == Do::mount_tmpfs && step.argument == cover_mode);
}

/// The host's paths that the layout keeps out of sight.
struct Closed {
    std::vector<std::string> denied;
    std::vector<std::string> all;  ///< Also those that a private folder stands in for.
};

Closed closed_by(const Layout& layout) {
    Closed closed{.all = {"/dev"}};
    for (const Step& step : layout.steps) {
        const bool is_denied = covers(step) && !is_covered_already(step.path);
        if (is_denied) closed.denied.push_back(step.path);
        if (is_denied || shows_something_else(step)) closed.all.push_back(step.path);
    }
    return closed;
}

auto is_below(const std::string& tree) {
    return [&tree](const std::string& path) { return path != tree && base::is_within(path, tree); };
}

void open_around(const std::string& path, const std::vector<std::string>& closed, std::vector<Opening>& openings) {
    if (std::ranges::none_of(closed, is_below(path))) return openings.push_back({Opening::Kind::read, path});
    openings.push_back({Opening::Kind::list, path});
    for (const std::string& name : base::list_directory(path)) {
        const std::string entry = base::join_path(path, name);
        if (std::ranges::find(closed, entry) == closed.end()) open_around(entry, closed, openings);
    }
}

void require_nothing_denied(const std::string& tree, const std::vector<std::string>& denied) {
    const auto found = std::ranges::find_if(denied, is_below(tree));
    if (found == denied.end()) return;
    throw base::Error{
        fmt::format("the landlock backend cannot deny {} while {} is writable; move it out, make less writable "
                    "(--mode read-only, or a narrower grant), or use the native backend (see 'stockade doctor')",
                    base::printable(*found), base::printable(tree))};
}

}  // namespace

std::vector<Opening> plan_openings(const Layout& layout) {
    const Closed closed = closed_by(layout);
    // Landlock keeps the memory, environment and descriptors of outside processes closed even so.
    std::vector<Opening> openings{{Opening::Kind::read, "/proc"}};
    for (const Step& step : layout.steps) {
        if (step.kind == Do::bind_read) open_around(step.argument, closed.all, openings);
        if (step.kind == Do::bind_write) require_nothing_denied(step.argument, closed.denied);
        if (step.kind == Do::bind_write || step.kind == Do::bind_device) {
            openings.push_back({Opening::Kind::write, step.argument});
        }
    }
    return openings;
}

}  // namespace stockade::executor
