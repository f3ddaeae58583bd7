#include <unistd.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "rules/places.hpp"

namespace stockade::rules {
namespace {

using base::is_within;
using base::join_path;

/// Folders that hold a version manager's installations and nothing personal, relative to a home.
// clang-format off
constexpr std::string_view managers[] = {
    ".pyenv", ".nvm", ".rustup", ".asdf", ".sdkman", ".rbenv", ".rvm", ".nodenv", ".goenv", ".jenv", ".volta", ".fnm",
    ".bun", ".deno", ".ghcup", ".opam", ".elan", ".juliaup", ".dotnet", ".pixi", ".rye", ".linuxbrew", ".conda/envs",
    "miniconda3", "anaconda3", "miniforge3", "mambaforge", "micromamba", ".local/pipx", ".local/share/pipx",
    ".local/share/mise", ".local/share/fnm", ".local/share/pnpm", ".local/share/uv/python", ".local/share/uv/tools",
};
// clang-format on

/// Variables that move such a folder, or name the certificates to trust.
constexpr std::string_view place_variables[] = {
    "PYENV_ROOT",
    "NVM_DIR",
    "RUSTUP_HOME",
    "ASDF_DIR",
    "ASDF_DATA_DIR",
    "MISE_DATA_DIR",
    "SDKMAN_DIR",
    "RBENV_ROOT",
    "GOROOT",
    "JAVA_HOME",
    "UV_PYTHON_INSTALL_DIR",
    "SSL_CERT_FILE",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
};

constexpr std::size_t max_venv_config = 8192;
constexpr int max_links = 40;

bool exists(const std::string& path) {
    return base::file_type(path) != base::FileType::missing;
}

bool is_system(std::string_view path) {
    const auto folders = system_directories();
    return std::any_of(folders.begin(), folders.end(), [&](std::string_view top) { return is_within(path, top); });
}

/// The version manager's folder that holds `path`, under whichever home.
std::optional<std::string> manager_around(const std::string& path) {
    for (const std::string_view name : managers) {
        const std::size_t at = path.find(name);
        if (at == std::string::npos || path[at - 1] != '/') continue;
        if (std::string root = path.substr(0, at + name.size()); is_within(path, root)) return root;
    }
    return std::nullopt;
}

/// The folder of the interpreter that a virtual environment was made from.
std::optional<std::string> base_interpreter(const std::string& environment) {
    const std::string config = base::peek_file(join_path(environment, "pyvenv.cfg"), max_venv_config).value_or("");
    for (const std::string_view line : base::split(config, "\n")) {
        const std::size_t equals = line.find('=');
        if (equals == std::string_view::npos || base::trim(line.substr(0, equals)) != "home") continue;
        if (const auto folder = base::trim(line.substr(equals + 1)); folder.starts_with('/')) {
            return base::normal_path(folder);
        }
    }
    return std::nullopt;
}

class Finder {
public:
    Finder(const base::Host& host, const std::string& workspace) : host_{host}, workspace_{workspace} {}

    void add_path_entry(const std::string& folder) {
        if (is_system(folder) || is_shown(folder)) return;
        const std::optional<std::string> real = resolve(folder);
        if (!real || !exists(*real)) return;
        if (!add_installation(*real) && base::file_name(*real) == "bin") add_link_targets(*real);
        show(folder);
    }

    /// Sandboxed code may have written the environment, so it only chooses among the user's own version managers.
    void add_interpreter_of(const std::string& environment) {
        const std::optional<std::string> folder = base_interpreter(environment);
        if (!folder) return;
        const auto offer = [&](const std::string& root) {
            if (is_within(*folder, root)) show(root);
        };
        for (const std::string_view name : managers) offer(join_path(host_.home, name));
        offer(join_path(host_.xdg_directory("DATA", ".local/share"), "uv/python"));
    }

    /// Shows a path that exists, both as it is spelled and where it leads.
    void show(const std::string& path) {
        if (is_system(path) || is_shown(path) || !exists(path)) return;
        const std::optional<std::string> real = resolve(path);
        if (!real || is_within(host_.home, *real) || is_within(workspace_, *real)) return;
        if (*real != path && !is_system(*real) && !is_shown(*real)) shown_.push_back(*real);
        shown_.push_back(path);
    }

    std::vector<std::string> take() { return std::move(shown_); }

private:
    [[nodiscard]] bool is_shown(std::string_view path) const {
        return std::any_of(shown_.begin(), shown_.end(), [&](const std::string& top) { return is_within(path, top); });
    }

    /// Toolchains share most of their folders.
    std::optional<std::string> target_of(const std::string& path) {
        const auto [known, is_new] = targets_.try_emplace(path);
        if (is_new) known->second = base::read_link(path);
        return known->second;
    }

    /// The real path; nothing if the way there passes through the workspace, where links cannot be trusted.
    std::optional<std::string> resolve(const std::string& path, int links_left = max_links) {
        std::string done = "/";
        for (const std::string_view name : base::split(path, "/")) {
            const std::string next = base::normal_path(join_path(done, name));
            if (is_within(next, workspace_)) return std::nullopt;
            const std::optional<std::string> target = target_of(next);
            if (target && links_left == 0) return std::nullopt;
            std::optional<std::string> step = target ? resolve(join_path(done, *target), links_left / 2) : next;
            if (!step) return std::nullopt;
            done = std::move(*step);
        }
        return done;
    }

    /// Shows what the programs in a folder need. Returns whether that was a whole installation.
    bool add_installation(const std::string& folder) {
        if (const std::optional<std::string> manager = manager_around(folder)) {
            show(*manager);
            add_version_choices();
            return true;
        }
        if (!base::is_one_of(base::file_name(folder), {"bin", "sbin", "condabin"})) return false;
        const std::string prefix{base::parent_path(folder)};
        if (is_within(host_.home, prefix)) return false;
        if (prefix == cargo_home(host_) || base::file_name(prefix) == ".cargo") {
            add_cargo(prefix);
            return true;
        }
        const bool is_personal = base::file_name(prefix) == ".local" || base::parent_path(prefix) == "/home" ||
                                 base::parent_path(prefix) == "/";
        for (const std::string_view sign : {"pyvenv.cfg", "conda-meta", "pkg/tool", "lib/modules"}) {
            if (is_personal || !exists(join_path(prefix, sign))) continue;
            show(prefix);
            add_interpreter_of(prefix);
            return true;
        }
        for (const std::string_view part : {"lib", "lib64", "libexec", "include"}) show(join_path(prefix, part));
        if (!is_personal) show(join_path(prefix, "share"));
        return false;
    }

    void add_cargo(const std::string& home) {
        for (const std::string_view part : {"bin", "registry", "git", "config.toml"}) show(join_path(home, part));
        show(join_path(base::parent_path(home), ".rustup"));
    }

    void add_version_choices() {
        if (std::exchange(has_version_choices_, true)) return;
        show(join_path(host_.home, ".tool-versions"));
        show(join_path(host_.home, ".python-version"));
    }

    void add_link_targets(const std::string& folder) {
        for (const std::string& name : base::list_directory(folder)) {
            const std::optional<std::string> link = base::read_link(join_path(folder, name));
            if (!link) continue;
            const std::string target = join_path(folder, *link);
            if (const std::string spelled = base::normal_path(target); is_system(spelled) || is_shown(spelled))
                continue;
            const std::optional<std::string> program = resolve(target);
            if (!program || base::file_type(*program) != base::FileType::regular) continue;
            if (::access(program->c_str(), X_OK) != 0) continue;
            add_installation(std::string{base::parent_path(*program)});
            show(base::normal_path(target));
        }
    }

    const base::Host& host_;
    const std::string& workspace_;
    std::vector<std::string> shown_;
    std::map<std::string, std::optional<std::string>, base::ShorterFirst> targets_;
    bool has_version_choices_ = false;
};

/// The first folder that a variable lists, if that is absolute.
std::optional<std::string> folder_in(const base::Host& host, std::string_view variable) {
    const std::string_view value = host.variable(variable).value_or("");
    if (!value.starts_with('/')) return std::nullopt;
    return base::normal_path(value.substr(0, value.find(':')));
}

}  // namespace

std::string cargo_home(const base::Host& host) {
    return folder_in(host, "CARGO_HOME").value_or(join_path(host.home, ".cargo"));
}

std::string go_module_cache(const base::Host& host) {
    const std::string go_path = folder_in(host, "GOPATH").value_or(join_path(host.home, "go"));
    return folder_in(host, "GOMODCACHE").value_or(join_path(go_path, "pkg/mod"));
}

std::vector<std::string> toolchain_paths(const base::Host& host, const std::string& workspace) {
    Finder finder{host, workspace};
    for (const std::string_view variable : place_variables) {
        if (const auto folder = folder_in(host, variable)) finder.show(*folder);
    }
    for (const std::string_view entry : base::split(host.variable("PATH").value_or(""), ":")) {
        if (entry.starts_with('/')) finder.add_path_entry(base::normal_path(entry));
    }
    if (!workspace.empty()) {
        for (const std::string_view name : {".venv", "venv"}) finder.add_interpreter_of(join_path(workspace, name));
    }
    for (const std::string_view part : {"registry", "git", "config.toml"}) {
        finder.show(join_path(cargo_home(host), part));
    }
    finder.show(go_module_cache(host));
    finder.show(join_path(host.home, ".m2/repository"));
    return finder.take();
}

}  // namespace stockade::rules
