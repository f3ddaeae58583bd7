#include "gate/approvers.hpp"

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"

namespace stockade::gate {

Approver approver_named(std::string_view name, const base::Host& host) {
    if (name == "none") return {};
    if (name == "all") return [](const Request&) { return Answer::once; };
    if (name == "tty") return [&host](const Request& request) { return ask_terminal(request, host); };
    if (name.starts_with(program_prefix) && name != program_prefix) {
        const std::string program = base::expand_home(name.substr(program_prefix.size()), host.home);
        return [program](const Request& request) { return ask_program(request, program); };
    }
    throw base::Error{fmt::format("\"{}\" is not an approver: use tty, none, all or cmd:PROGRAM", name)};
}

}  // namespace stockade::gate
