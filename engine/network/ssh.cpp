#include <fmt/core.h>

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/network/lender.hpp"
#include "rules/pattern.hpp"
#include "rules/tools/ssh_config.hpp"
#include "rules/tools/surroundings.hpp"

namespace stockade::engine {
namespace {

constexpr std::size_t max_key_size = 16 << 10;
constexpr std::size_t max_known_hosts_size = 16 << 20;

/// The rest name programs, keys, sockets or other routes.
constexpr std::string_view copied_keywords =
    "host|hostname|user|port|hostkeyalias|stricthostkeychecking|hostkeyalgorithms|pubkeyacceptedalgorithms|"
    "pubkeyacceptedkeytypes|kexalgorithms|ciphers|macs|connecttimeout|serveraliveinterval|serveralivecountmax";

/// A granted port of the host is on the sandbox's own loopback. The shell that ssh starts is the user's, which may not
/// split words.
constexpr std::string_view routes = R"(Match host localhost,127.*,::1
ProxyCommand none
Match all
ProxyCommand /bin/sh -c 'exec $STOCKADE_CONNECT "$0" "$1"' '%h' '%p'
UpdateHostKeys no
)";

std::string quoted_for_ssh(std::string_view text) {
    std::string result = "\"";
    for (const char c : text) {
        if (c == '"' || c == '\\') result += '\\';
        if (c == '%') result += '%';
        result += c;
    }
    return result + '"';
}

std::string users_settings(Lender& lender) {
    const std::string& home = lender.setup.context.host.home;
    std::string known_files = "~/.ssh/known_hosts";
    std::string text;
    const rules::SshConfig config{lender.setup.context.host};
    for (const auto& [keyword, value] : config.lines()) {
        if (rules::matches_pattern(copied_keywords, keyword)) text += fmt::format("{} {}\n", keyword, value);
        if (keyword == "userknownhostsfile") known_files += ' ' + value;
        // The public half is enough to pick one of the agent's keys.
        const std::string key = keyword == "identityfile" ? public_ssh_key(base::expand_home(value, home)) : "";
        if (!key.empty())
            text += fmt::format("IdentityFile {}\n", quoted_for_ssh(lender.add_file("key.pub", key + '\n')));
    }
    std::string known;
    for (const std::string_view file : base::split(known_files, " \t"))
        known += base::peek_file(base::expand_home(file, home), max_known_hosts_size).value_or("") + '\n';
    return fmt::format("{}Host *\nUserKnownHostsFile {}\n", text,
                       quoted_for_ssh(lender.add_file("known_hosts", known)));
}

}  // namespace

std::string public_ssh_key(const std::string& path) {
    const std::string text = base::peek_file(path.ends_with(".pub") ? path : path + ".pub", max_key_size).value_or("");
    const std::vector<std::string_view> words = base::split(text, " \t\r\n");
    const bool is_key = words.size() > 1 && rules::matches_pattern("ssh-*|ecdsa-*|sk-*", words[0]);
    return is_key ? fmt::format("{} {}", words[0], words[1]) : "";
}

// ssh finds its settings through the password database, and no variable moves them. Hence wrappers.
void route_ssh(Lender& lender, bool is_lent) {
    const rules::Context& context = lender.setup.context;
    if (!rules::find_installed("ssh", context)) return;
    const std::string config = lender.add_file("ssh_config", (is_lent ? users_settings(lender) : "").append(routes));
    Lender::Files wrappers;
    for (const char* name : {"ssh", "scp", "sftp"}) {
        const std::optional<std::string> program = rules::find_installed(name, context);
        if (!program) continue;
        wrappers[name] =
            fmt::format("#!/bin/sh\nexec {} -F {} \"$@\"\n", base::shell_quote(*program), base::shell_quote(config));
    }
    lender.loan.programs = lender.add_folder(wrappers);
}

void lend_ssh_agent(Lender& lender) {
    const std::string socket{lender.setup.context.host.variable("SSH_AUTH_SOCK").value_or("")};
    if (lender.add_socket(socket)) {
        lender.loan.variables["SSH_AUTH_SOCK"] = base::real_path(socket);
    } else {
        lender.loan.notices.emplace_back(
            "there is no SSH agent to lend at SSH_AUTH_SOCK, and your keys stay outside the sandbox: "
            "start ssh-agent and run ssh-add");
    }
}

}  // namespace stockade::engine
