#include "engine/preview/attributes.hpp"

#include <sys/xattr.h>

#include "base/error.hpp"

namespace stockade::engine {
namespace {

constexpr std::string_view overlay_prefix = "user.overlay.";

}  // namespace

ExtendedAttributes extended_attributes(const std::string& path) {
    ExtendedAttributes attributes = settable_attributes(path);
    std::erase_if(attributes, [](const auto& attribute) { return attribute.first.starts_with(overlay_prefix); });
    return attributes;
}

OverlayMarks take_overlay_marks(const std::string& path) {
    OverlayMarks marks;
    for (const std::string& name : attribute_names(path)) {
        if (!name.starts_with(overlay_prefix)) continue;
        if (name == "user.overlay.opaque") marks.is_opaque = attribute_value(path, name) == "y";
        if (name == "user.overlay.origin") marks.is_copy = true;
        base::checked(::lremovexattr(path.c_str(), name.c_str()), "remove", name);
    }
    return marks;
}

}  // namespace stockade::engine
