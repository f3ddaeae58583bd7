#include "rules/shell/string_operations.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "base/text.hpp"
#include "rules/pattern.hpp"

namespace stockade::rules::shell {
namespace {

using Result = std::optional<std::string>;

// Replacing tries every substring.
constexpr std::size_t max_size = 256;

Result remove_affix(std::string_view text, std::string_view operation, const Value& pattern) {
    for (std::size_t step = 0; step <= text.size(); ++step) {
        const std::size_t size = operation.size() == 2 ? text.size() - step : step;
        if (operation[0] == '#' && could_be(pattern, text.substr(0, size))) return std::string{text.substr(size)};
        const std::size_t kept = text.size() - size;
        if (operation[0] == '%' && could_be(pattern, text.substr(kept))) return std::string{text.substr(0, kept)};
    }
    return std::string{text};
}

Result replace(std::string_view text, std::string_view operation, const Value& pattern, const std::string& with) {
    if (base::contains(with, "&") || base::contains(with, "\\") || text.empty()) return std::nullopt;
    if (pattern.empty())
        return operation == "/#" ? with + std::string{text} : std::string{text} + (operation == "/%" ? with : "");
    std::string result;
    for (std::size_t at = 0; at < text.size();) {
        std::size_t size = at > 0 && operation == "/#" ? 0 : text.size() - at;
        while (size > 0 && !could_be(pattern, text.substr(at, size))) size = operation == "/%" ? 0 : size - 1;
        if (size == 0) {
            result += text[at++];
            continue;
        }
        result += with;
        at += size;
        if (operation != "//") return result.append(text.substr(at));
    }
    return result;
}

std::optional<std::ptrdiff_t> offset_of(const Value& operand) {
    const std::string_view text = base::trim(operand.encoded());
    int number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    const bool is_octal = text.size() > 1 && (text.starts_with('0') || text.starts_with("-0"));
    if (!text.empty() && (error != std::errc{} || end != text.end() || is_octal)) return std::nullopt;
    return number;
}

Result substring(std::string_view text, std::span<const Value> operands) {
    const auto size = std::ssize(text);
    const auto offset = offset_of(operands[0]);
    const auto length = operands.size() > 1 ? offset_of(operands[1]) : size;
    if (!offset || !length) return std::nullopt;
    const std::ptrdiff_t start = *offset < 0 ? size + *offset : *offset;
    if (start < 0 || start > size) return "";
    const std::ptrdiff_t count = *length < 0 ? size + *length - start : *length;
    if (count < 0) return std::nullopt;
    return std::string{text.substr(static_cast<std::size_t>(start), static_cast<std::size_t>(count))};
}

Result change_case(std::string text, std::string_view operation) {
    for (std::size_t at = 0; at < (operation.size() == 2 ? text.size() : std::min<std::size_t>(text.size(), 1)); ++at) {
        const bool raises = operation[0] == '^' || (operation[0] == '~' && std::islower(text[at]) != 0);
        text[at] = static_cast<char>(raises ? std::toupper(text[at]) : std::tolower(text[at]));
    }
    return text;
}

Result apply(const std::string& text, std::string_view operation, std::span<const Value> operands) {
    const Value first = operands.empty() ? Value{} : operands[0];
    switch (operation[0]) {
        case '#':
        case '%': return remove_affix(text, operation, first);
        case '/': return replace(text, operation, first, operands.size() > 1 ? operands[1].filled("") : "");
        case ':': return operands.empty() ? std::nullopt : substring(text, operands);
        case '@':
            if (first == "L" || first == "U" || first == "u")
                return change_case(text, first == "L" ? ",," : first == "U" ? "^^" : "^");
            return std::nullopt;
        default: return first.empty() ? change_case(text, operation) : std::nullopt;
    }
}

/// In other text, what a character is depends on the locale.
bool is_plain_ascii(const Value& value) {
    const std::string& text = value.encoded();
    return text.size() <= max_size && std::none_of(text.begin(), text.end(), [](char c) { return (c & 0x80) != 0; });
}

}  // namespace

Value apply_operation(const Value& value, std::string_view operation, std::span<const Value> operands) {
    Value unknown = value.blurred();
    bool is_computable = value.is_known() && is_plain_ascii(value);
    for (const Value& operand : operands) {
        if (operand.has(Value::Mark::download)) unknown = operand.blurred();
        // A parenthesis may belong to an extended pattern, and a backslash may be an escape.
        is_computable = is_computable && !operand.has_gap() && is_plain_ascii(operand) &&
                        operand.encoded().find_first_of("(\\") == std::string::npos;
    }
    const Result result = is_computable ? apply(value.encoded(), operation, operands) : std::nullopt;
    return result ? Value{*result} : unknown;
}

}  // namespace stockade::rules::shell
