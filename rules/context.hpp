#pragma once

#include <string>

#include "base/host.hpp"

namespace stockade::rules {

/// Where code would run. Paths are real and absolute, and need not exist.
struct Context {
    base::Host host;
    std::string workspace;  ///< Empty if there is none.
    std::string cwd;
    std::string
        private_tmp;        ///< The folder that the sandbox shows as /tmp; empty if screening should read /tmp itself.
    bool sandboxed = true;  ///< False if the caller will run the code without our sandbox.
};

}  // namespace stockade::rules
