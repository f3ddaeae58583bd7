#pragma once

#include <string>
#include <string_view>

namespace stockade::base {

/// The SHA-256 digest as 64 lower-case hex digits.
std::string sha256(std::string_view bytes);

}  // namespace stockade::base
