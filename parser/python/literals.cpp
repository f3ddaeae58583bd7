#include "parser/python/literals.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <iterator>

#include "base/text.hpp"

namespace stockade::parser::python {
namespace {

/// `first` folds to `text`, and each later character of the run to the next letter or digit.
struct Fold {
    char32_t first;
    char32_t last;
    std::string_view text;
};

// Every character that a name may hold and whose NFKC form is ASCII. A test compares this with CPython's unicodedata.
constexpr Fold folds[] = {
    {0xAA, 0xAA, "a"},       {0xBA, 0xBA, "o"},        {0x132, 0x132, "IJ"},     {0x133, 0x133, "ij"},
    {0x17F, 0x17F, "s"},     {0x1C7, 0x1C7, "LJ"},     {0x1C8, 0x1C8, "Lj"},     {0x1C9, 0x1C9, "lj"},
    {0x1CA, 0x1CA, "NJ"},    {0x1CB, 0x1CB, "Nj"},     {0x1CC, 0x1CC, "nj"},     {0x1F1, 0x1F1, "DZ"},
    {0x1F2, 0x1F2, "Dz"},    {0x1F3, 0x1F3, "dz"},     {0x2B0, 0x2B0, "h"},      {0x2B2, 0x2B2, "j"},
    {0x2B3, 0x2B3, "r"},     {0x2B7, 0x2B7, "w"},      {0x2B8, 0x2B8, "y"},      {0x2E1, 0x2E1, "l"},
    {0x2E2, 0x2E2, "s"},     {0x2E3, 0x2E3, "x"},      {0x1D2C, 0x1D2C, "A"},    {0x1D2E, 0x1D2E, "B"},
    {0x1D30, 0x1D31, "D"},   {0x1D33, 0x1D3A, "G"},    {0x1D3C, 0x1D3C, "O"},    {0x1D3E, 0x1D3E, "P"},
    {0x1D3F, 0x1D3F, "R"},   {0x1D40, 0x1D41, "T"},    {0x1D42, 0x1D42, "W"},    {0x1D43, 0x1D43, "a"},
    {0x1D47, 0x1D47, "b"},   {0x1D48, 0x1D49, "d"},    {0x1D4D, 0x1D4D, "g"},    {0x1D4F, 0x1D4F, "k"},
    {0x1D50, 0x1D50, "m"},   {0x1D52, 0x1D52, "o"},    {0x1D56, 0x1D56, "p"},    {0x1D57, 0x1D58, "t"},
    {0x1D5B, 0x1D5B, "v"},   {0x1D62, 0x1D62, "i"},    {0x1D63, 0x1D63, "r"},    {0x1D64, 0x1D65, "u"},
    {0x1D9C, 0x1D9C, "c"},   {0x1DA0, 0x1DA0, "f"},    {0x1DBB, 0x1DBB, "z"},    {0x2071, 0x2071, "i"},
    {0x207F, 0x207F, "n"},   {0x2090, 0x2090, "a"},    {0x2091, 0x2091, "e"},    {0x2092, 0x2092, "o"},
    {0x2093, 0x2093, "x"},   {0x2095, 0x2095, "h"},    {0x2096, 0x2099, "k"},    {0x209A, 0x209A, "p"},
    {0x209B, 0x209C, "s"},   {0x2102, 0x2102, "C"},    {0x210A, 0x210A, "g"},    {0x210B, 0x210B, "H"},
    {0x210C, 0x210C, "H"},   {0x210D, 0x210D, "H"},    {0x210E, 0x210E, "h"},    {0x2110, 0x2110, "I"},
    {0x2111, 0x2111, "I"},   {0x2112, 0x2112, "L"},    {0x2113, 0x2113, "l"},    {0x2115, 0x2115, "N"},
    {0x2119, 0x211B, "P"},   {0x211C, 0x211C, "R"},    {0x211D, 0x211D, "R"},    {0x2124, 0x2124, "Z"},
    {0x2128, 0x2128, "Z"},   {0x212A, 0x212A, "K"},    {0x212C, 0x212D, "B"},    {0x212F, 0x212F, "e"},
    {0x2130, 0x2131, "E"},   {0x2133, 0x2133, "M"},    {0x2134, 0x2134, "o"},    {0x2139, 0x2139, "i"},
    {0x2145, 0x2145, "D"},   {0x2146, 0x2147, "d"},    {0x2148, 0x2149, "i"},    {0x2160, 0x2160, "I"},
    {0x2161, 0x2161, "II"},  {0x2162, 0x2162, "III"},  {0x2163, 0x2163, "IV"},   {0x2164, 0x2164, "V"},
    {0x2165, 0x2165, "VI"},  {0x2166, 0x2166, "VII"},  {0x2167, 0x2167, "VIII"}, {0x2168, 0x2168, "IX"},
    {0x2169, 0x2169, "X"},   {0x216A, 0x216A, "XI"},   {0x216B, 0x216B, "XII"},  {0x216C, 0x216C, "L"},
    {0x216D, 0x216E, "C"},   {0x216F, 0x216F, "M"},    {0x2170, 0x2170, "i"},    {0x2171, 0x2171, "ii"},
    {0x2172, 0x2172, "iii"}, {0x2173, 0x2173, "iv"},   {0x2174, 0x2174, "v"},    {0x2175, 0x2175, "vi"},
    {0x2176, 0x2176, "vii"}, {0x2177, 0x2177, "viii"}, {0x2178, 0x2178, "ix"},   {0x2179, 0x2179, "x"},
    {0x217A, 0x217A, "xi"},  {0x217B, 0x217B, "xii"},  {0x217C, 0x217C, "l"},    {0x217D, 0x217E, "c"},
    {0x217F, 0x217F, "m"},   {0x2C7C, 0x2C7C, "j"},    {0x2C7D, 0x2C7D, "V"},    {0xA7F1, 0xA7F1, "S"},
    {0xA7F2, 0xA7F2, "C"},   {0xA7F3, 0xA7F3, "F"},    {0xA7F4, 0xA7F4, "Q"},    {0xFB00, 0xFB00, "ff"},
    {0xFB01, 0xFB01, "fi"},  {0xFB02, 0xFB02, "fl"},   {0xFB03, 0xFB03, "ffi"},  {0xFB04, 0xFB04, "ffl"},
    {0xFB05, 0xFB05, "st"},  {0xFB06, 0xFB06, "st"},   {0xFE33, 0xFE33, "_"},    {0xFE34, 0xFE34, "_"},
    {0xFE4D, 0xFE4D, "_"},   {0xFE4E, 0xFE4E, "_"},    {0xFE4F, 0xFE4F, "_"},    {0xFF10, 0xFF19, "0"},
    {0xFF21, 0xFF3A, "A"},   {0xFF3F, 0xFF3F, "_"},    {0xFF41, 0xFF5A, "a"},    {0x107A5, 0x107A5, "q"},
    {0x1CCF0, 0x1CCF9, "0"}, {0x1D400, 0x1D419, "A"},  {0x1D41A, 0x1D433, "a"},  {0x1D434, 0x1D44D, "A"},
    {0x1D44E, 0x1D454, "a"}, {0x1D456, 0x1D467, "i"},  {0x1D468, 0x1D481, "A"},  {0x1D482, 0x1D49B, "a"},
    {0x1D49C, 0x1D49C, "A"}, {0x1D49E, 0x1D49F, "C"},  {0x1D4A2, 0x1D4A2, "G"},  {0x1D4A5, 0x1D4A6, "J"},
    {0x1D4A9, 0x1D4AC, "N"}, {0x1D4AE, 0x1D4B5, "S"},  {0x1D4B6, 0x1D4B9, "a"},  {0x1D4BB, 0x1D4BB, "f"},
    {0x1D4BD, 0x1D4C3, "h"}, {0x1D4C5, 0x1D4CF, "p"},  {0x1D4D0, 0x1D4E9, "A"},  {0x1D4EA, 0x1D503, "a"},
    {0x1D504, 0x1D505, "A"}, {0x1D507, 0x1D50A, "D"},  {0x1D50D, 0x1D514, "J"},  {0x1D516, 0x1D51C, "S"},
    {0x1D51E, 0x1D537, "a"}, {0x1D538, 0x1D539, "A"},  {0x1D53B, 0x1D53E, "D"},  {0x1D540, 0x1D544, "I"},
    {0x1D546, 0x1D546, "O"}, {0x1D54A, 0x1D550, "S"},  {0x1D552, 0x1D56B, "a"},  {0x1D56C, 0x1D585, "A"},
    {0x1D586, 0x1D59F, "a"}, {0x1D5A0, 0x1D5B9, "A"},  {0x1D5BA, 0x1D5D3, "a"},  {0x1D5D4, 0x1D5ED, "A"},
    {0x1D5EE, 0x1D607, "a"}, {0x1D608, 0x1D621, "A"},  {0x1D622, 0x1D63B, "a"},  {0x1D63C, 0x1D655, "A"},
    {0x1D656, 0x1D66F, "a"}, {0x1D670, 0x1D689, "A"},  {0x1D68A, 0x1D6A3, "a"},  {0x1D7CE, 0x1D7D7, "0"},
    {0x1D7D8, 0x1D7E1, "0"}, {0x1D7E2, 0x1D7EB, "0"},  {0x1D7EC, 0x1D7F5, "0"},  {0x1D7F6, 0x1D7FF, "0"},
    {0x1FBF0, 0x1FBF9, "0"},
};

/// Consumes up to `most` digits; nothing if there are fewer than `least`.
std::optional<char32_t> take_number(std::string_view& text, int base, std::size_t least, std::size_t most) {
    std::uint32_t code = 0;
    const char* end = std::from_chars(text.data(), text.data() + std::min(most, text.size()), code, base).ptr;
    const auto size = static_cast<std::size_t>(end - text.data());
    if (size < least || code > 0x10FFFF) return std::nullopt;
    text.remove_prefix(size);
    return code;
}

/// Consumes what follows a backslash, and says whether it could be decoded.
bool take_escape(std::string_view& rest, StringStyle style, std::string& text) {
    constexpr std::string_view letters = "\\'\"abfnrtv";
    constexpr std::string_view meanings = "\\'\"\a\b\f\n\r\t\v";
    const char c = rest.front();
    if (c == '\n' || c == '\r') {
        rest.remove_prefix(rest.starts_with("\r\n") ? 2 : 1);
        return true;
    }
    if (const std::size_t index = letters.find(c); index != std::string_view::npos) {
        text += meanings[index];
        rest.remove_prefix(1);
        return true;
    }
    std::optional<char32_t> code;
    if (c >= '0' && c <= '7') {
        code = take_number(rest, 8, 1, 3);
    } else if (c == 'x' || (!style.is_bytes && (c == 'u' || c == 'U'))) {
        const std::size_t digits = c == 'x' ? 2 : c == 'u' ? 4 : 8;
        rest.remove_prefix(1);
        code = take_number(rest, 16, digits, digits);
    } else if (c != 'N' || style.is_bytes) {
        code = '\\';
    }
    if (!code) return false;
    if (style.is_bytes) {
        text += static_cast<char>(*code);
    } else {
        base::append_utf8(text, *code);
    }
    return true;
}

}  // namespace

std::string fold_name(std::string_view name) {
    std::string folded;
    while (!name.empty()) {
        const base::Utf8Char character = base::decode_utf8(name);
        const Fold* fold = std::partition_point(std::begin(folds), std::end(folds),
                                                [&](const Fold& run) { return run.last < character.code; });
        if (fold != std::end(folds) && fold->first <= character.code) {
            folded += fold->text;
            folded.back() = static_cast<char>(folded.back() + character.code - fold->first);
        } else {
            folded += name.substr(0, character.size);
        }
        name.remove_prefix(character.size);
    }
    return folded;
}

std::optional<std::string> decode_string(std::string_view encoded, StringStyle style) {
    std::string text;
    text.reserve(encoded.size());
    while (!encoded.empty()) {
        const char c = encoded.front();
        encoded.remove_prefix(1);
        if (c == '\\' && !style.is_raw && !encoded.empty()) {
            if (!take_escape(encoded, style, text)) return std::nullopt;
            continue;
        }
        text += c == '\r' ? '\n' : c;
        const bool is_doubled_brace = style.is_formatted && (c == '{' || c == '}') && encoded.starts_with(c);
        if (is_doubled_brace || (c == '\r' && encoded.starts_with('\n'))) encoded.remove_prefix(1);
    }
    return text;
}

}  // namespace stockade::parser::python
