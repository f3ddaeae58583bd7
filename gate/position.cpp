#include "gate/position.hpp"

#include <algorithm>
#include <numeric>

#include "base/text.hpp"

namespace stockade::gate {

std::vector<Position> locate(std::string_view code, std::span<const rules::Finding> findings) {
    std::vector<std::size_t> order(findings.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(), [findings](std::size_t left, std::size_t right) {
        return findings[left].span.start < findings[right].span.start;
    });

    std::vector<Position> positions(findings.size());
    Position here;
    std::size_t offset = 0;
    for (const std::size_t index : order) {
        const std::size_t goal = std::min<std::size_t>(findings[index].span.start, code.size());
        for (; offset < goal; offset += base::decode_utf8(code.substr(offset)).size) {
            ++here.column;
            if (code[offset] == '\n') here = {.line = here.line + 1, .column = 1, .line_start = offset + 1};
        }
        positions[index] = here;
    }
    return positions;
}

}  // namespace stockade::gate
