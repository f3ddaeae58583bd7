#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/site.hpp"
#include "executor/network.hpp"

namespace stockade::engine {

/// Whether screening saw a connection, but not where to.
bool seeks_unknown_host(const rules::Report& report);

/// Whether the sandbox can ask a proxy for anything.
bool has_network(const rules::Policy& policy, const Allowance& allowance);

/// What the policy and the approvals let the sandbox reach. Throws base::Error for a credential that cannot be sent.
executor::Network make_network(const Setup& setup, const Allowance& allowance, std::vector<std::string>& notices);

/// The real values of the policy's credentials, for keeping them out of a log.
std::vector<std::string> credential_values(const Setup& setup);

/// Puts a placeholder in each credential's variable, and wherever else its value is.
void hide_credentials(base::Environment& environment, const Setup& setup);

/// Reads `[HOSTPORT:]PORT`. Throws base::Error for anything else.
executor::PublishedPort parse_published_port(std::string_view text);

}  // namespace stockade::engine
