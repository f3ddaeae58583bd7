#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "parser/source.hpp"

namespace stockade::parser {

/// Why `source` is not code that we read: it is over `max_size`, is UTF-16 or UTF-32, or holds a NUL byte.
std::optional<Failure> check_input(std::string_view source, std::size_t max_size);

}  // namespace stockade::parser
