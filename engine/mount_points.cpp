#include "engine/mount_points.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstdio>
#include <functional>

#include "base/file.hpp"
#include "base/path.hpp"

namespace stockade::engine {

std::vector<std::string> missing_mount_points(const executor::Spec& spec, const std::string& workspace) {
    std::vector<std::string> points;
    for (const executor::PathRule& folder : spec.paths) {
        if (folder.source.empty()) continue;
        for (const executor::PathRule& rule : spec.paths) {
            if (!base::is_within(rule.path, folder.path) || base::is_within(rule.path, workspace)) continue;
            for (std::string_view path = rule.path; path != folder.path; path = base::parent_path(path)) {
                std::string point = base::real_path(folder.source).append(path.substr(folder.path.size()));
                if (base::file_type(point) == base::FileType::missing) points.push_back(std::move(point));
            }
        }
    }
    std::sort(points.begin(), points.end(), std::greater{});
    return points;
}

void remove_mount_points(const std::vector<std::string>& points) {
    for (const std::string& point : points) {
        struct stat status {};
        // The run could have put a link on the way.
        if (base::real_path(point) != point || ::lstat(point.c_str(), &status) != 0) continue;
        if (S_ISDIR(status.st_mode) || status.st_size == 0) std::remove(point.c_str());
    }
}

}  // namespace stockade::engine
