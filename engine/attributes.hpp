#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

/// Extended attributes. None of these follows a link at the end of `path`, and what cannot be read is left out.
namespace stockade::engine {

using ExtendedAttributes = std::map<std::string, std::string>;

std::vector<std::string> attribute_names(const std::string& path);
std::optional<std::string> attribute_value(const std::string& path, const std::string& name);

/// Those that a command can set: `user.*` and ACLs.
ExtendedAttributes settable_attributes(const std::string& path);

}  // namespace stockade::engine
