#pragma once

#include <linux/audit.h>
#include <linux/filter.h>

#include <cstdint>
#include <span>

namespace stockade::executor {

#if defined(__x86_64__)
inline constexpr std::uint32_t native_architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
inline constexpr std::uint32_t native_architecture = AUDIT_ARCH_AARCH64;
#else
#error "the seccomp filters are written for x86-64 and aarch64"
#endif

/// From <linux/ioprio.h>, some versions of which are not valid C++.
inline constexpr int ioprio_who_process = 1;

enum class Profile {
    in_namespaces,
    on_host,  ///< Also withholds what namespaces would have kept apart, and has blanks.
};

/// An answer that depends on the running kernel. A filter has it as the data of SECCOMP_RET_TRACE, which refuses the
/// call if it is left that way.
enum class Blank : std::uint16_t {
    brokered = 1,  ///< Changes a file's metadata, or the limits or scheduling of a process given by its id.
    signal,        ///< Sends one, or chooses who will get one.
    unix_socket,   ///< Makes one that can be aimed at an address.
    truncation,    ///< Truncates a file without opening it for writing.
};

/// The BPF program. generate.cpp writes this function's definition during the build.
std::span<const sock_filter> seccomp_filter(Profile profile, std::uint32_t architecture = native_architecture);

}  // namespace stockade::executor
