#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

namespace stockade::executor {

enum class Limit : std::uint8_t { none, cpu, memory, processes, file_size, tmp };

/// What a sandbox's processes have used together.
struct Usage {
    std::chrono::microseconds cpu_time{};
    std::uint64_t peak_memory = 0;
    Limit exceeded = Limit::none;  ///< The sandbox is ended for it.
    bool filled_tmp = false;       ///< That only makes writes fail.
};

/// For a message to another process of this executable.
template <typename T>
std::string to_bytes(const T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Gives the default for a message of another size.
template <typename T>
T from_bytes(std::string_view bytes) {
    T value{};
    if (bytes.size() == sizeof value) std::memcpy(&value, bytes.data(), sizeof value);
    return value;
}

}  // namespace stockade::executor
