#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rules/tools/surroundings.hpp"

namespace stockade::rules {

/// The URLs that a package manager would fetch from, by its arguments, variables and files, in Value's encoded form.
/// An empty one stands for a registry that is not known. Nothing if the program is not a package manager that we know.
std::optional<std::vector<std::string>> registries_of(std::string_view program,
                                                      const std::vector<std::string>& arguments,
                                                      const Surroundings& around);

/// The user's choice of registries without any password, for a sandbox, which hides the user's files and variables.
struct RegistrySettings {
    base::Environment variables;
    std::map<std::string, std::string> files;  ///< The content of each, by the variable that has to name it.
};

RegistrySettings registry_settings(const Surroundings& around);

}  // namespace stockade::rules
