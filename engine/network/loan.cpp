#include "engine/network/loan.hpp"

#include <sys/stat.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/path.hpp"
#include "base/sha256.hpp"
#include "engine/network/lender.hpp"
#include "engine/network/network.hpp"
#include "rules/judge/network.hpp"
#include "rules/tools/git_config.hpp"
#include "rules/tools/registries.hpp"
#include "rules/tools/settings_file.hpp"

namespace stockade::engine {
namespace {

constexpr std::size_t folder_name_size = 32;

/// git asks its helpers only when a server wants a password, which is just when this is worth saying.
constexpr std::string_view explaining_helper =
    "!f() { test \"$1\" != get || echo \"stockade: git's stored passwords and credential helpers stay outside the "
    "sandbox; add a [[network.credential]] for this host to the policy, or use an SSH remote\" >&2; }; f";

void lend_registries(Lender& lender) {
    rules::RegistrySettings settings = rules::registry_settings(rules::Surroundings{lender.setup.context});
    lender.loan.variables.merge(settings.variables);
    for (const auto& [variable, text] : settings.files) lender.loan.variables[variable] = lender.add_file("rc", text);
}

/// Screening has followed the user's rewriting of URLs, so git has to do the same.
void route_git(Lender& lender) {
    rules::Surroundings outside_any_repository{lender.setup.context};
    outside_any_repository.cwd.clear();
    const rules::git::Config config{outside_any_repository};
    for (const rules::git::ConfigItem& item : config.items()) {
        if (!item.value || !item.key.starts_with("url.")) continue;
        // Over SSH the user's name is part of the address. Over HTTP it is often a token.
        const auto cleaned = [](const std::string& text) {
            return text.find("ssh://") == std::string::npos ? rules::without_url_secrets(text) : text;
        };
        const std::size_t dot = item.key.rfind('.');
        lender.set_for_git(cleaned(item.key.substr(0, dot)) + item.key.substr(dot), cleaned(*item.value));
    }
    lender.set_for_git("credential.helper", std::string{explaining_helper});
    lender.loan.variables["GIT_PROXY_COMMAND"] =
        lender.add_file("connect", "#!/bin/sh\nexec $STOCKADE_CONNECT \"$@\"\n");
}

}  // namespace

std::string Lender::add_folder(const Files& files) {
    std::string content;
    for (const auto& [name, text] : files) content += fmt::format("{} {} {}", name, text.size(), text);
    std::string folder = base::join_path(folder_, base::sha256(content).substr(0, folder_name_size));
    for (const auto& [name, text] : files) loan.files[base::join_path(folder, name)] = text;
    loan.folders.push_back(folder);
    return folder;
}

std::string Lender::add_file(const std::string& name, std::string text) {
    return base::join_path(add_folder({{name, std::move(text)}}), name);
}

bool Lender::add_socket(const std::string& path) {
    struct stat status {};
    if (!path.starts_with('/') || ::stat(path.c_str(), &status) != 0 || !S_ISSOCK(status.st_mode)) return false;
    const std::string real = base::real_path(path);
    const rules::Entries& denied = setup.policy.filesystem.deny;
    if (std::any_of(denied.begin(), denied.end(), [&](const auto& line) { return base::is_within(real, line.value); }))
        return false;
    loan.sockets.push_back(real);
    return true;
}

void Lender::set_for_git(std::string_view key, std::string value) {
    loan.variables[fmt::format("GIT_CONFIG_KEY_{}", git_settings_)] = key;
    loan.variables[fmt::format("GIT_CONFIG_VALUE_{}", git_settings_)] = std::move(value);
    loan.variables["GIT_CONFIG_COUNT"] = std::to_string(++git_settings_);
}

Loan arrange_loan(const Setup& setup, const Allowance& allowance, const Scratch& scratch, bool may_sign) {
    const auto is_granted = [&](const char* agent) {
        const rules::Grant wanted{rules::Grant::Kind::agent, agent};
        return std::find(allowance.grants.begin(), allowance.grants.end(), wanted) != allowance.grants.end();
    };
    const bool has_ssh_agent = is_granted("ssh") || rules::lends_ssh_agent(setup.policy);
    const bool has_gpg_agent = is_granted("gpg");

    Lender lender{setup, base::join_path(scratch.root, "lent")};
    if (has_ssh_agent) lend_ssh_agent(lender);
    if (may_sign || has_gpg_agent) arrange_signing(lender, has_ssh_agent, has_gpg_agent);
    if (has_network(setup.policy, allowance)) {
        lend_registries(lender);
        route_git(lender);
        route_ssh(lender, has_ssh_agent);
    }
    return std::move(lender.loan);
}

}  // namespace stockade::engine
