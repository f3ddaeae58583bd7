#pragma once

#include <concepts>
#include <stdexcept>
#include <string_view>

namespace stockade::base {

/// A failure whose text is written for the user: it names the cause, and the fix where there is one.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Throws "cannot <action> <object>: <errno's text>". The text comes in pieces so that nothing allocates, and so
/// changes errno, before it is read.
[[noreturn]] void throw_errno(std::string_view action, std::string_view object);

/// Returns a system call's result, or throws with the attempt and errno.
template <std::signed_integral T>
T checked(T result, std::string_view action, std::string_view object) {
    if (result < 0) throw_errno(action, object);
    return result;
}

}  // namespace stockade::base
