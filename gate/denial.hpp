#pragma once

#include <string>

namespace stockade::gate {

/// Something that the sandbox refused.
struct Denial {
    std::string kind;  ///< "read", "write", "connect" or "syscall".
    std::string target;
    std::string flag;   ///< The flag that would allow it; empty if none would.
    std::string value;  ///< That flag's value.
    std::string reason;

    /// The flag and its value, ready to paste.
    [[nodiscard]] std::string grant() const;
};

}  // namespace stockade::gate
