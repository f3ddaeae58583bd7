#include "rules/tools/surroundings.hpp"

#include <glob.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::rules {

Surroundings::Surroundings(const Context& place)
    : context{place},
      cwd{place.cwd},
      read{[](const std::string& path) { return base::peek_file(path, max_file_size); }},
      variable{[&place](std::string_view name) { return std::optional<std::string>{place.host.variable(name)}; }} {}

std::vector<std::string> paths_matching(const std::string& pattern) {
    glob_t found{};
    std::vector<std::string> paths;
    if (::glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    ::globfree(&found);
    return paths;
}

std::optional<std::string> find_installed(std::string_view program, const Context& context) {
    for (const std::string_view folder : base::split(context.host.variable("PATH").value_or(""), ":")) {
        const std::string path = base::join_path(folder, program);
        if (!folder.starts_with('/') || ::access(path.c_str(), X_OK) != 0) continue;
        std::string real = base::real_path(path);
        if (!base::is_within(path, context.workspace) && !base::is_within(real, context.workspace)) return real;
    }
    return std::nullopt;
}

std::string installation_of(std::string_view program, const Context& context) {
    const std::optional<std::string> path = find_installed(program, context);
    return path ? std::string{base::parent_path(base::parent_path(*path))} : "";
}

}  // namespace stockade::rules
