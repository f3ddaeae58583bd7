#pragma once

#include <string>

#include "engine/attributes.hpp"

namespace stockade::engine {

/// `settable_attributes`, without the overlay's own.
ExtendedAttributes extended_attributes(const std::string& path);

/// What the kernel noted on an entry of an overlay's upper folder.
struct OverlayMarks {
    bool is_opaque = false;  ///< A folder that hides the lower one's entries.
    bool is_copy = false;    ///< Of a lower entry, though not always the one at the same path.
};

/// Removes them from the entry, which has to be writable. Throws base::Error if it cannot.
OverlayMarks take_overlay_marks(const std::string& path);

}  // namespace stockade::engine
