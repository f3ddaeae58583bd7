#pragma once

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "executor/proxy/address.hpp"

namespace stockade::executor::proxy {

/// Looks a name up on a thread that nobody waits for, since a lookup cannot be interrupted. The socket that is returned
/// gives the `Address::bytes` of each result, and then its end.
base::Fd start_lookup(std::string name);

/// Those of this machine's interfaces.
std::vector<Address> own_addresses();

}  // namespace stockade::executor::proxy
