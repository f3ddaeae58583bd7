#pragma once

#include <string>
#include <vector>

#include "engine/code.hpp"
#include "engine/setup.hpp"

namespace stockade::engine {

/// Notices for bash that is not what it looks like in an editor, because bash takes a carriage return, a no-break space
/// or a byte order mark for part of a word. They say how the verdict would differ once it is converted.
std::vector<std::string> saved_form_notices(const Code& code, const Setup& setup);

}  // namespace stockade::engine
