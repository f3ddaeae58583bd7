#include "base/units.hpp"

#include <array>
#include <charconv>
#include <span>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace stockade::base {
namespace {

struct Unit {
    std::string_view name;
    std::uint64_t factor;
};

// Amounts are printed in the first unit that divides them.
constexpr auto time_units =
    std::to_array<Unit>({{"d", 86'400'000}, {"h", 3'600'000}, {"m", 60'000}, {"s", 1000}, {"ms", 1}, {"", 1000}});
constexpr auto size_units = std::to_array<Unit>({
    {"TiB", 1ULL << 40},
    {"GiB", 1 << 30},
    {"MiB", 1 << 20},
    {"KiB", 1 << 10},
    {"B", 1},
    {"", 1},
    {"G", 1 << 30},
    {"M", 1 << 20},
    {"K", 1 << 10},
    {"GB", 1'000'000'000},
    {"MB", 1'000'000},
    {"KB", 1000},
});

// 100 years still fit in a clock's nanoseconds.
constexpr double max_milliseconds = 3.2e12;
constexpr double max_bytes = 1e18;

std::uint64_t parse_amount(std::string_view text, std::span<const Unit> units, double most, std::string_view expected) {
    double number = 0;
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), number, std::chars_format::fixed);
    const std::string suffix = to_lower(trim({rest, text.end()}));
    for (const Unit& unit : units) {
        const double amount = number * static_cast<double>(unit.factor);
        if (error == std::errc{} && suffix == to_lower(unit.name) && amount >= 1 && amount <= most) {
            return static_cast<std::uint64_t>(amount);
        }
    }
    throw Error{fmt::format("\"{}\" is not {}", printable(text), expected)};
}

std::string format_amount(std::uint64_t amount, std::span<const Unit> units) {
    for (const Unit& unit : units) {
        if (amount >= unit.factor && amount % unit.factor == 0)
            return fmt::format("{}{}", amount / unit.factor, unit.name);
    }
    return "0";
}

}  // namespace

std::chrono::milliseconds parse_duration(std::string_view text) {
    return std::chrono::milliseconds{
        parse_amount(text, time_units, max_milliseconds, "a duration above zero, such as 30s or 10m")};
}

std::uint64_t parse_size(std::string_view text) {
    return parse_amount(text, size_units, max_bytes, "a size above zero, such as 64KiB or 2GiB");
}

std::uint64_t parse_count(std::string_view text) {
    std::uint32_t count = 0;
    const auto [rest, error] = std::from_chars(text.begin(), text.end(), count);
    if (error == std::errc{} && rest == text.end() && count > 0) return count;
    throw Error{fmt::format("\"{}\" is not a whole number above zero", printable(text))};
}

std::string format_duration(std::chrono::milliseconds duration) {
    return format_amount(static_cast<std::uint64_t>(duration.count()), time_units);
}

std::string format_size(std::uint64_t bytes) {
    return format_amount(bytes, size_units);
}

}  // namespace stockade::base
