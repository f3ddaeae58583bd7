#include <unistd.h>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/network/lender.hpp"
#include "rules/tools/git_config.hpp"

namespace stockade::engine {
namespace {

using base::join_path;

constexpr std::size_t max_keyring_size = 64 << 20;

/// Runs the signer, and explains a failure to sign. Some versions of git drop what it prints, so that goes to git's own
/// stderr where it can.
std::string explaining_wrapper(std::string_view program, std::string_view remedy) {
    return fmt::format(R"(#!/bin/sh
{} "$@" && exit
status=$?
note='stockade: signing needs your agent, which this run was not lent; {}'
case " $* " in *' sign '* | *' -bsau '*) {{ echo "$note" >>"/proc/$PPID/fd/2"; }} 2>/dev/null || echo "$note" >&2 ;; esac
exit $status
)",
                       program, remedy);
}

void arrange_ssh(Lender& lender, const rules::git::Config& config, bool is_lent) {
    const std::string named = config.value("user.signingkey").value_or("");
    const std::string key = public_ssh_key(base::expand_home(named, lender.setup.context.host.home));
    // One in the workspace is there for git to read, and may come with its private half.
    if (!key.empty() && (named.starts_with('~') || named.starts_with('/')) &&
        !base::is_within(named, lender.setup.context.workspace)) {
        lender.set_for_git("user.signingkey", "key::" + key);
    }
    const std::string wrapper = explaining_wrapper("ssh-keygen", "to allow it, add --env SSH_AUTH_SOCK");
    lender.set_for_git("gpg.ssh.program", is_lent ? "ssh-keygen" : lender.add_file("sign", wrapper));
}

/// The agent's restricted socket, which signs but never exports a key.
std::string lend_gpg_socket(Lender& lender, const std::string& home) {
    std::vector<std::string> folders{home};
    // The agents of other homes are in folders that are named by a hash.
    if (!lender.setup.context.host.variable("GNUPGHOME"))
        folders.push_back(fmt::format("/run/user/{}/gnupg", ::getuid()));
    for (const std::string& folder : folders) {
        const std::string socket = join_path(folder, "S.gpg-agent.extra");
        if (lender.add_socket(socket)) return base::real_path(socket);
    }
    lender.loan.notices.emplace_back("there is no GnuPG agent to lend: start it with `gpgconf --launch gpg-agent`");
    return "";
}

void arrange_gpg(Lender& lender, bool is_lent) {
    if (!is_lent) {
        const std::string wrapper =
            explaining_wrapper("gpg", "run the git command by itself, and approve secrets.borrow-agent");
        return lender.set_for_git("gpg.program", lender.add_file("sign", wrapper));
    }
    const base::Host& host = lender.setup.context.host;
    const std::string home{host.variable("GNUPGHOME").value_or(join_path(host.home, ".gnupg"))};
    Lender::Files files{{"S.gpg-agent", fmt::format("%Assuan%\nsocket={}\n", lend_gpg_socket(lender, home))}};
    for (const char* name : {"pubring.kbx", "pubring.gpg"}) {
        if (auto keys = base::peek_file(join_path(home, name), max_keyring_size)) files[name] = std::move(*keys);
    }
    const std::string wrapper = fmt::format(
        "#!/bin/sh\nexec gpg --homedir {} --no-autostart --lock-never --no-random-seed-file --no-permission-warning "
        "--trust-model always \"$@\"\n",
        base::shell_quote(lender.add_folder(files)));
    lender.set_for_git("gpg.program", lender.add_file("sign", wrapper));
}

}  // namespace

void arrange_signing(Lender& lender, bool has_ssh_agent, bool has_gpg_agent) {
    const rules::git::Config config{rules::Surroundings{lender.setup.context}};
    if (config.signer() == "ssh") arrange_ssh(lender, config, has_ssh_agent);
    if (config.signer() == "gpg" || has_gpg_agent) arrange_gpg(lender, has_gpg_agent);
}

}  // namespace stockade::engine
