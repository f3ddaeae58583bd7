#include "parser/bash/escapes.hpp"

#include <cstdint>

#include "base/text.hpp"

namespace stockade::parser::bash {
namespace {

constexpr std::size_t none = std::string_view::npos;

struct Number {
    std::uint32_t value = 0;
    std::size_t digits = 0;
};

/// Takes up to `max_digits` from the front of `text`.
Number take_number(std::string_view& text, std::uint32_t radix, std::size_t max_digits) {
    Number number;
    for (; number.digits < max_digits && !text.empty(); ++number.digits, text.remove_prefix(1)) {
        const char c = text.front();
        const char lower = c >= 'A' && c <= 'F' ? static_cast<char>(c - 'A' + 'a') : c;
        const std::size_t digit = std::string_view{"0123456789abcdef", radix}.find(lower);
        if (digit == none) break;
        number.value = number.value * radix + static_cast<std::uint32_t>(digit);
    }
    return number;
}

bool take(std::string_view& text, char c) {
    if (!text.starts_with(c)) return false;
    text.remove_prefix(1);
    return true;
}

void append_code_point(std::string& result, std::uint32_t code) {
    // Bash writes nothing for a number past 31 bits, which joins the text on either side.
    if (code >= 0x80000000) return;
    base::append_utf8(result, code > 0x10FFFF ? 0xFFFD : code);
}

/// Each of these starts after the backslash, and returns false if the text there is not its kind of escape.
bool decode_letter(std::string_view& text, Escapes escapes, std::string& result) {
    constexpr std::string_view letters = "abeEfnrtv\\'\"?";
    constexpr std::string_view meanings = "\a\b\x1B\x1B\f\n\r\t\v\\'\"?";
    const std::size_t index = letters.find(text.front());
    if (index == none || (escapes == Escapes::echo && index >= letters.find('\''))) return false;
    result += meanings[index];
    text.remove_prefix(1);
    return true;
}

bool decode_octal(std::string_view& text, Escapes escapes, std::string& result) {
    if (escapes == Escapes::echo ? !take(text, '0') : text.front() < '0' || text.front() > '7') return false;
    result += static_cast<char>(take_number(text, 8, 3).value);
    return true;
}

bool decode_hex(std::string_view& text, Escapes escapes, std::string& result) {
    const char kind = text.front();
    if (kind != 'x' && kind != 'u' && kind != 'U') return false;
    std::string_view rest = text.substr(1);
    if (kind == 'x' && escapes == Escapes::ansi_c && take(rest, '{')) {
        result += static_cast<char>(take_number(rest, 16, none).value);
        take(rest, '}');
    } else {
        const Number number = take_number(rest, 16, kind == 'x' ? 2 : kind == 'u' ? 4 : 8);
        if (number.digits == 0) return false;
        if (kind == 'x') {
            result += static_cast<char>(number.value);
        } else {
            append_code_point(result, number.value);
        }
    }
    text = rest;
    return true;
}

bool decode_control(std::string_view& text, Escapes escapes, std::string& result) {
    if (escapes != Escapes::ansi_c || text.front() != 'c' || text.size() < 2) return false;
    const char c = text[1];
    text.remove_prefix(2);
    if (c == '\\') take(text, '\\');
    result += c == '?' ? '\x7F' : static_cast<char>(c & 0x1F);
    return true;
}

}  // namespace

std::string decode_escapes(std::string_view text, Escapes escapes) {
    std::string result;
    for (;;) {
        const std::size_t backslash = text.find('\\');
        result += text.substr(0, backslash);
        if (backslash == none) return result;
        text.remove_prefix(backslash + 1);
        if (escapes == Escapes::echo && text.starts_with('c')) return result;
        const bool is_escape =
            !text.empty() && (decode_letter(text, escapes, result) || decode_octal(text, escapes, result) ||
                              decode_hex(text, escapes, result) || decode_control(text, escapes, result));
        if (!is_escape) result += '\\';
    }
}

}  // namespace stockade::parser::bash
