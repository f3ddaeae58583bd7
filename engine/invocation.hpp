#pragma once

#include <string>

#include "base/fd.hpp"
#include "engine/code.hpp"
#include "executor/spec.hpp"

namespace stockade::engine {

/// A command that runs exactly the code's text, whatever has become of the file that it was read from.
struct Invocation {
    executor::Command command;
    base::Fd text;  ///< A sealed copy that the command reads, if the text is not one of its arguments.
};

Invocation make_invocation(const Code& code, const std::string& cwd, executor::Streams streams);

}  // namespace stockade::engine
