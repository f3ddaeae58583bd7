#pragma once

#include <map>
#include <string>
#include <vector>

#include "engine/scratch.hpp"
#include "engine/setup.hpp"

namespace stockade::engine {

struct Allowance;

/// What a run borrows from the user's hidden home, so that what was granted works: the choice of registries, ssh's
/// settings, public keys, an agent's socket. None of it is a secret.
struct Loan {
    /// To be written, by path. Each is in a folder that is named for its content, so runs can share them.
    std::map<std::string, std::string> files;
    std::vector<std::string> folders;
    std::vector<std::string> sockets;  ///< Landlock counts connecting as writing.
    base::Environment variables;
    std::string programs;  ///< A folder of wrappers for the front of PATH; empty if there are none.
    std::vector<std::string> notices;
};

/// Looks, and changes nothing. `may_sign`: git's settings mention signing.
Loan arrange_loan(const Setup& setup, const Allowance& allowance, const Scratch& scratch, bool may_sign);

}  // namespace stockade::engine
