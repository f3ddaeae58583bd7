#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "rules/report.hpp"

namespace stockade::gate {

struct Position {
    std::size_t line = 1;
    std::size_t column = 1;      ///< In characters; a byte that is not UTF-8 is one.
    std::size_t line_start = 0;  ///< A byte offset.
};

/// Where each finding starts, in the findings' order. Reads the code once, however many there are.
std::vector<Position> locate(std::string_view code, std::span<const rules::Finding> findings);

}  // namespace stockade::gate
