#include "gate/position.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace stockade::gate {

std::string_view without_byte_order_mark(std::string_view text) {
    constexpr std::string_view mark = "\xEF\xBB\xBF";
    return text.starts_with(mark) ? text.substr(mark.size()) : text;
}

std::vector<Position> locate_offsets(std::string_view code, std::span<const std::size_t> offsets) {
    std::vector<std::size_t> order(offsets.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [offsets](std::size_t left, std::size_t right) { return offsets[left] < offsets[right]; });

    std::vector<Position> positions(offsets.size());
    Position here;
    std::size_t offset = code.size() - without_byte_order_mark(code).size();
    for (const std::size_t index : order) {
        const std::size_t goal = std::min(offsets[index], code.size());
        for (; offset < goal; offset += base::decode_utf8(code.substr(offset)).size) {
            ++here.column;
            if (code[offset] == '\n') here = {.line = here.line + 1, .column = 1, .line_start = offset + 1};
        }
        positions[index] = here;
    }
    return positions;
}

}  // namespace stockade::gate
