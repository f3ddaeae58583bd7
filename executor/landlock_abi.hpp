#pragma once

#include <string_view>

namespace stockade::executor {

// The first Landlock ABI that can judge each of these.
inline constexpr int abi_with_moves = 2;  ///< Before it, no file can be moved or linked to another directory.
inline constexpr int abi_with_truncation = 3;
inline constexpr int abi_with_device_control = 5;
inline constexpr int abi_with_scopes = 6;  ///< Signals and abstract sockets.
inline constexpr int abi_with_unix_sockets = 9;

inline constexpr std::string_view how_to_get_landlock =
    "Landlock is not available; it needs Linux 5.13 or later, with 'landlock' in the boot parameter lsm=";

/// The running kernel's, or 0 if it has no Landlock. It is asked once, so what is reported is what is enforced.
int landlock_abi();

}  // namespace stockade::executor
