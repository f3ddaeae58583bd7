#pragma once

#include <string>
#include <string_view>

#include "engine/network/loan.hpp"

namespace stockade::engine {

/// Puts a Loan together.
class Lender {
public:
    using Files = std::map<std::string, std::string>;  ///< By name.

    Lender(const Setup& chosen, std::string folder) : setup{chosen}, folder_{std::move(folder)} {}

    /// These return the path that the folder or file will have.
    std::string add_folder(const Files& files);
    std::string add_file(const std::string& name, std::string text);

    /// Shows an agent's socket. Returns false if there is none at `path`, or if the policy denies it.
    bool add_socket(const std::string& path);

    /// Gives git a setting that beats those in its files.
    void set_for_git(std::string_view key, std::string value);

    const Setup& setup;
    Loan loan;

private:
    std::string folder_;
    int git_settings_ = 0;
};

/// The public half of the SSH key at `path`, which may name either half. Empty if there is none.
std::string public_ssh_key(const std::string& path);

/// Makes ssh, scp and sftp go through the proxy. With `is_lent` they also get the user's aliases and known hosts.
void route_ssh(Lender& lender, bool is_lent);
void lend_ssh_agent(Lender& lender);

/// Lets git sign through the agent that is lent, and explain itself if that is not the one it needs.
void arrange_signing(Lender& lender, bool has_ssh_agent, bool has_gpg_agent);

}  // namespace stockade::engine
