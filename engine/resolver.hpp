#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/path.hpp"

namespace stockade::engine {

struct Link {
    std::string path;  ///< Its folder is a real path.
    std::string target;

    bool operator==(const Link&) const = default;
};

/// A path, and where it leads.
struct Place {
    std::string path;
    std::string real;
    bool exists = false;      ///< Also if a folder on the way cannot be searched.
    std::vector<Link> links;  ///< Those on the way, in the order they are followed.
};

/// Resolves many absolute paths, examining each folder that they share once.
class Resolver {
public:
    Place resolve(std::string_view path);

private:
    Place follow(std::string_view path, int& links_left);

    std::map<std::string, Place, base::ShorterFirst> folders_;
};

/// This process's real working directory. Throws if it was removed.
std::string current_directory();

}  // namespace stockade::engine
