#include "engine/attributes.hpp"

#include <sys/xattr.h>

#include "base/text.hpp"

namespace stockade::engine {
namespace {

/// `read` takes a buffer and its size, and gives the size that it needs if that is 0.
std::optional<std::string> read_sized(const auto& read) {
    const ssize_t needed = read(nullptr, 0);
    if (needed < 0) return std::nullopt;
    std::string bytes(static_cast<std::size_t>(needed), '\0');
    if (needed > 0 && read(bytes.data(), bytes.size()) != needed) return std::nullopt;
    return bytes;
}

}  // namespace

std::vector<std::string> attribute_names(const std::string& path) {
    const std::string list = read_sized([&](char* buffer, std::size_t size) {
                                 return ::llistxattr(path.c_str(), buffer, size);
                             }).value_or("");
    const std::vector<std::string_view> names = base::split(list, {"\0", 1});
    return {names.begin(), names.end()};
}

std::optional<std::string> attribute_value(const std::string& path, const std::string& name) {
    return read_sized(
        [&](char* buffer, std::size_t size) { return ::lgetxattr(path.c_str(), name.c_str(), buffer, size); });
}

ExtendedAttributes settable_attributes(const std::string& path) {
    ExtendedAttributes attributes;
    for (const std::string& name : attribute_names(path)) {
        if (!name.starts_with("user.") && !name.starts_with("system.posix_acl_")) continue;
        if (std::optional<std::string> value = attribute_value(path, name)) attributes[name] = std::move(*value);
    }
    return attributes;
}

}  // namespace stockade::engine
