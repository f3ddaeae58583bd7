#pragma once

#include <string_view>

namespace stockade::executor::proxy {

/// Inside a sandbox our own program appears at this path, followed by the proxy's port. It is one word because zsh,
/// which ssh may use for a ProxyCommand, does not split variables.
inline constexpr std::string_view connector_prefix = "/dev/stockade/connect-";

/// If the program was started by that path, as `PATH HOST PORT`: joins stdin and stdout to a tunnel, and exits.
void become_connector_if_asked(int argc, char** argv);

}  // namespace stockade::executor::proxy
