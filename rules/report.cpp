#include "rules/report.hpp"

#include <array>

namespace stockade::rules {

std::string_view name_of(Effect::Kind kind) {
    constexpr std::array<std::string_view, 7> names{"exec", "read", "write", "delete", "connect", "import", "opaque"};
    return names.at(static_cast<std::size_t>(kind));
}

}  // namespace stockade::rules
