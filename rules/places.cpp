#include "rules/places.hpp"

#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::rules {
namespace {

// clang-format off
constexpr std::string_view system_folders[] = {
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys", "/nix/store",
    "/nix/var/nix/profiles", "/gnu/store", "/snap",
    // The rest of /var holds logs, mail, databases and sockets.
    "/var/lib/dpkg", "/var/lib/rpm", "/var/lib/pacman", "/var/lib/ca-certificates", "/var/lib/gems", "/var/lib/ghc",
    "/var/lib/texmf", "/var/cache/fontconfig",
};

/// In these tables "~/" is home, and "CONFIG/" and "DATA/" are the XDG folders.
constexpr std::string_view credentials[] = {
    // Keys and password stores.
    "~/.ssh", "~/.gnupg", "~/.netrc", "~/.authinfo", "~/.authinfo.gpg", "~/.password-store", "~/.pki", "~/.Xauthority",
    "~/.vault-token", "DATA/keyrings", "DATA/kwalletd", "CONFIG/op", "CONFIG/sops/age", "CONFIG/Bitwarden CLI",
    // Clouds and clusters.
    "~/.aws", "~/.azure", "~/.kube", "~/.docker", "~/.oci", "~/.boto", "~/.s3cfg", "~/.databrickscfg",
    "~/.terraformrc", "~/.terraform.d/credentials.tfrc.json", "~/.pulumi/credentials.json", "~/.fly/config.yml",
    "CONFIG/gcloud", "CONFIG/doctl", "CONFIG/rclone", "CONFIG/containers/auth.json", "CONFIG/helm/registry",
    // Forges, registries and databases.
    "~/.git-credentials", "CONFIG/git/credentials", "CONFIG/gh", "CONFIG/hub", "CONFIG/glab-cli", "~/.npmrc",
    "~/.yarnrc.yml", "~/.pypirc", "CONFIG/pypoetry/auth.toml", "DATA/uv/credentials", "~/.cargo/credentials",
    "~/.cargo/credentials.toml", "~/.gem/credentials", "DATA/gem/credentials", "~/.m2/settings.xml",
    "~/.m2/settings-security.xml", "~/.gradle/gradle.properties", "~/.composer/auth.json", "CONFIG/composer/auth.json",
    "~/.nuget/NuGet/NuGet.Config", "~/.huggingface/token", "~/.cache/huggingface/token",
    "~/.cache/huggingface/stored_tokens", "~/.kaggle", "~/.pgpass", "~/.my.cnf", "~/.mylogin.cnf",
    // Agent hosts.
    "~/.claude/.credentials.json", "~/.claude.json", "~/.codex/auth.json", "~/.gemini/oauth_creds.json",
    "~/.gemini/.env", "CONFIG/cursor/auth.json", "CONFIG/github-copilot", "~/.copilot/config.json",
    "DATA/opencode/auth.json",
    // Browsers and mail, for their cookies and saved passwords.
    "~/.mozilla", "~/.thunderbird", "~/snap/firefox", "~/snap/chromium", "CONFIG/mozilla", "CONFIG/google-chrome",
    "CONFIG/chromium", "CONFIG/BraveSoftware", "CONFIG/microsoft-edge",
    // The system's.
    "/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/sudoers", "/etc/sudoers.d",
    "/etc/ssh/ssh_host_rsa_key", "/etc/ssh/ssh_host_ecdsa_key", "/etc/ssh/ssh_host_ed25519_key",
    "/etc/ssh/ssh_host_dsa_key", "/etc/ssl/private", "/etc/pki/tls/private", "/etc/letsencrypt", "/etc/krb5.keytab",
    "/etc/wireguard", "/etc/NetworkManager/system-connections", "/etc/apt/auth.conf", "/etc/apt/auth.conf.d",
    "/etc/kubernetes", "/etc/rancher", "/run/secrets",
};

constexpr std::string_view startup[] = {
    // Shells.
    "~/.bashrc", "~/.bashrc.d", "~/.bash_profile", "~/.bash_login", "~/.bash_logout", "~/.bash_aliases",
    "~/.bash_completion", "~/.profile", "~/.zshrc", "~/.zshenv", "~/.zprofile", "~/.zlogin", "~/.zlogout", "~/.kshrc",
    "~/.cshrc", "~/.tcshrc", "~/.login", "~/.inputrc", "CONFIG/fish", "CONFIG/nushell", "CONFIG/direnv", "DATA/direnv",
    // Sessions, services and editors.
    "~/.pam_environment", "~/.xprofile", "~/.xinitrc", "~/.xsession", "~/.xsessionrc", "CONFIG/autostart",
    "CONFIG/environment.d", "CONFIG/systemd", "DATA/systemd", "~/.tmux.conf", "~/.vimrc", "CONFIG/nvim",
    // Git and the agent hosts.
    "~/.gitconfig", "CONFIG/git", "~/.claude", "~/.codex", "~/.gemini", "~/.cursor", "~/.copilot",
    // The system's.
    "/etc/profile", "/etc/profile.d", "/etc/bash.bashrc", "/etc/bashrc", "/etc/zsh", "/etc/environment",
    "/etc/crontab", "/etc/cron.d", "/etc/cron.hourly", "/etc/cron.daily", "/etc/cron.weekly", "/etc/cron.monthly",
    "/var/spool/cron", "/etc/systemd", "/etc/init.d", "/etc/rc.local", "/etc/ld.so.preload", "/etc/gitconfig",
};

constexpr std::string_view workspace_entries[] = {
    "stockade.toml", ".envrc", ".mcp.json", ".claude", ".codex", ".gemini", ".cursor", ".github/hooks",
    ".github/copilot",
};
// clang-format on

std::vector<std::string> expanded(std::span<const std::string_view> table, const base::Host& host,
                                  const Omission& omits) {
    const std::string config = host.xdg_directory("CONFIG", ".config");
    const std::string data = host.xdg_directory("DATA", ".local/share");
    const std::string usual_config = base::join_path(host.home, ".config");
    const std::string usual_data = base::join_path(host.home, ".local/share");
    std::vector<std::string> paths;
    paths.reserve(table.size());
    const auto add = [&](std::string_view folder, std::string_view rest) {
        if (!omits || !omits(folder, rest)) paths.push_back(base::join_path(folder, rest));
    };
    for (const std::string_view entry : table) {
        const std::string_view rest = entry.substr(entry.find('/') + 1);
        // Not every program honours the XDG variables, so the usual place counts as well.
        const auto add_both = [&](const std::string& chosen, const std::string& fallback) {
            add(fallback, rest);
            if (chosen != fallback) add(chosen, rest);
        };
        if (entry.starts_with("CONFIG/")) {
            add_both(config, usual_config);
        } else if (entry.starts_with("DATA/")) {
            add_both(data, usual_data);
        } else {
            add(entry.starts_with('~') ? std::string_view{host.home} : "/", rest);
        }
    }
    return paths;
}

/// Adds the place that a variable moves something to.
void add_moved(std::vector<std::string>& paths, const base::Host& host, std::string_view variable,
               std::string_view below = "") {
    for (const std::string_view place : base::split(host.variable(variable).value_or(""), ":")) {
        if (!place.starts_with('/')) continue;
        std::string path = base::normal_path(base::join_path(place, below));
        if (!base::is_within(host.home, path) && !base::is_within(path, "/dev")) paths.push_back(std::move(path));
    }
}

}  // namespace

std::span<const std::string_view> system_directories() {
    return system_folders;
}

std::vector<std::string> credential_paths(const base::Host& host, const Omission& omits) {
    std::vector<std::string> paths = expanded(credentials, host, omits);
    for (const std::string_view variable :
         {"GNUPGHOME", "KUBECONFIG", "DOCKER_CONFIG", "AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS",
          "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "GH_CONFIG_DIR", "PASSWORD_STORE_DIR", "NETRC", "PGPASSFILE"}) {
        add_moved(paths, host, variable);
    }
    add_moved(paths, host, "CARGO_HOME", "credentials");
    add_moved(paths, host, "CARGO_HOME", "credentials.toml");
    add_moved(paths, host, "CODEX_HOME", "auth.json");
    add_moved(paths, host, "CLAUDE_CONFIG_DIR", ".credentials.json");
    add_moved(paths, host, "COPILOT_HOME", "config.json");
    add_moved(paths, host, "GEMINI_CLI_HOME", ".gemini/oauth_creds.json");
    return paths;
}

std::vector<std::string> startup_paths(const base::Host& host, const Omission& omits) {
    std::vector<std::string> paths = expanded(startup, host, omits);
    for (const std::string_view variable :
         {"BASH_ENV", "GIT_CONFIG_GLOBAL", "CODEX_HOME", "CLAUDE_CONFIG_DIR", "COPILOT_HOME"}) {
        add_moved(paths, host, variable);
    }
    add_moved(paths, host, "GEMINI_CLI_HOME", ".gemini");
    for (const std::string_view file : {".zshenv", ".zprofile", ".zshrc", ".zlogin"}) {
        add_moved(paths, host, "ZDOTDIR", file);
    }
    paths.insert(paths.end(), {host.config_directory(), host.state_directory(), host.cache_directory()});
    return paths;
}

std::span<const std::string_view> protected_workspace_entries() {
    return workspace_entries;
}

}  // namespace stockade::rules
