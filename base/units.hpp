#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

namespace stockade::base {

/// Reads "500ms", "1.5s", "10m", "2h" or "7d"; a bare number is seconds. Throws on anything else, and on zero.
std::chrono::milliseconds parse_duration(std::string_view text);

/// Reads "512", "64KiB", "1.5GiB", "10MB" or "2G" (binary). Throws on anything else, and on zero.
std::uint64_t parse_size(std::string_view text);

/// Reads a whole number above zero. Throws on anything else.
std::uint64_t parse_count(std::string_view text);

std::string format_duration(std::chrono::milliseconds duration);
std::string format_size(std::uint64_t bytes);

}  // namespace stockade::base
