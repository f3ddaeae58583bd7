#include "gate/denial.hpp"

#include "base/text.hpp"

namespace stockade::gate {

std::string Denial::grant() const {
    return flag.empty() ? "" : flag + ' ' + base::shell_quote(value);
}

}  // namespace stockade::gate
