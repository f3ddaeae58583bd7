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

/// The text as an editor shows it.
std::string_view without_byte_order_mark(std::string_view text);

/// The position of each byte offset, in the offsets' order. Reads the code once, however many there are.
/// A byte order mark takes no column.
std::vector<Position> locate_offsets(std::string_view code, std::span<const std::size_t> offsets);

/// Where each of some findings or effects starts.
template <typename Items>
std::vector<Position> locate(std::string_view code, const Items& items) {
    std::vector<std::size_t> offsets;
    offsets.reserve(items.size());
    for (const auto& item : items) offsets.push_back(item.span.start);
    return locate_offsets(code, offsets);
}

}  // namespace stockade::gate
