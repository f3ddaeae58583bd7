#pragma once

#include "executor/proxy/egress.hpp"

namespace stockade::executor::proxy {

/// Serves a connection to the proxy's port: HTTP, CONNECT or SOCKS5, by its first byte.
Task<> serve_proxy_client(Egress& egress, Stream& client);

/// Serves a connection to a port of the sandbox that stands for the same one of the host.
Task<> serve_local_port(Egress& egress, Stream& client, Target target);

}  // namespace stockade::executor::proxy
