#pragma once

#include <optional>
#include <string>

#include "rules/judge/ledger.hpp"

namespace stockade::rules {

struct Endpoint {
    std::optional<std::string> host;  ///< In lower case; empty if it is not known.
    int port = 0;                     ///< 0 if it is not known.
    bool port_is_written = false;
    bool uses_ssh = false;
    /// It comes from a tool's settings, where a loopback address means a server on the host, not one in the sandbox.
    bool is_configured = false;
};

/// Reads a URL, or `[user@]host[:port]`, or scp's `[user@]host:path`.
Endpoint endpoint_of(const Value& address);

/// Records the connection, and raises a finding unless it is to loopback or to a host that the policy grants.
/// `who` names the program, for a host that is not known.
void judge_connection(const Endpoint& endpoint, std::string_view who, const Policy& policy, Ledger& ledger);

/// Whether the policy lends SSH's agent to every run, which it does by passing SSH_AUTH_SOCK.
bool lends_ssh_agent(const Policy& policy);

}  // namespace stockade::rules
