#include "parser/input.hpp"

#include <algorithm>
#include <cstdint>

#include "base/units.hpp"

namespace stockade::parser {
namespace {

using namespace std::string_view_literals;

bool is_utf32(std::string_view source) {
    return source.starts_with("\xFF\xFE\0\0"sv) || source.starts_with("\0\0\xFE\xFF"sv);
}

/// By its byte order mark or, without one, by the NUL in every other byte of the ASCII that code starts with.
bool is_utf16(std::string_view source) {
    if (source.starts_with("\xFF\xFE") || source.starts_with("\xFE\xFF")) return true;
    if (source.size() < 4) return false;
    const std::size_t nul_parity = source[0] == '\0' ? 0 : 1;
    for (std::size_t i = 0; i < std::min<std::size_t>(source.size(), 8); ++i) {
        if ((source[i] == '\0') != (i % 2 == nul_parity)) return false;
    }
    return true;
}

Failure bad_input(std::string reason, std::size_t start, std::size_t end) {
    return {Failure::Kind::bad_input,
            std::move(reason),
            {static_cast<std::uint32_t>(start), static_cast<std::uint32_t>(end)}};
}

}  // namespace

std::optional<Failure> check_input(std::string_view source, std::size_t max_size) {
    if (is_utf32(source)) return bad_input("the code is encoded as UTF-32; save it as UTF-8", 0, 0);
    if (is_utf16(source)) return bad_input("the code is encoded as UTF-16; save it as UTF-8", 0, 0);
    if (source.size() > max_size) {
        return bad_input("the code is larger than the limit of " + base::format_size(max_size), 0, 0);
    }
    if (const std::size_t nul = source.find('\0'); nul != std::string_view::npos) {
        return bad_input("the code holds a NUL byte, so it is not text", nul, nul + 1);
    }
    return std::nullopt;
}

}  // namespace stockade::parser
