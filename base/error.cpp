#include "base/error.hpp"

#include <cerrno>
#include <system_error>

#include <fmt/core.h>

namespace stockade::base {

void throw_errno(std::string_view action, std::string_view object) {
    const int cause = errno;
    throw Error{fmt::format("cannot {} {}: {}", action, object, std::generic_category().message(cause))};
}

}  // namespace stockade::base
