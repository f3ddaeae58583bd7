#include "rules/places.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/path.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace stockade;

namespace {

bool covers(const std::vector<std::string>& paths, const std::string& path) {
    return std::any_of(paths.begin(), paths.end(), [&](const std::string& top) { return base::is_within(path, top); });
}

struct Toolchains {
    tests::TempDir disk;
    base::Host host{disk / "home"};

    void program(const std::string& path) const { REQUIRE(::chmod(disk.write(path, "").c_str(), 0700) == 0); }

    void link(const std::string& path, const std::string& target) const {
        REQUIRE(::unlink(disk.write(path, "").c_str()) == 0);
        REQUIRE(::symlink((disk / target).c_str(), (disk / path).c_str()) == 0);
    }

    [[nodiscard]] bool shows(const std::string& path) const {
        return covers(rules::toolchain_paths(host, disk / "home/project"), disk / path);
    }
};

}  // namespace

TEST_CASE("credentials and start-up files are found where the environment moves them") {
    const base::Host host{"/home/a",
                          {{"XDG_CONFIG_HOME", "/conf"}, {"KUBECONFIG", "/k/1:/k/2"}, {"GNUPGHOME", "/home"}}};
    for (const char* path : {"/home/a/.ssh/id", "/conf/gh/hosts.yml", "/home/a/.config/gh", "/k/2", "/etc/shadow"}) {
        CAPTURE(path);
        CHECK(covers(rules::credential_paths(host), path));
    }
    CHECK_FALSE(covers(rules::credential_paths(host), "/home/a/project"));
    CHECK(covers(rules::startup_paths(host), "/conf/stockade/policy.toml"));
    CHECK(covers(rules::startup_paths(host), "/home/a/.bashrc"));
}

TEST_CASE("a git setting is harmless only if it names no program and redirects nothing") {
    const auto [key, value, expected] = GENERATE(table<std::string, std::string, bool>({
        {"User.Name", "Ada", true},
        {"branch.feature/a.b.merge", "refs/heads/x", true},
        {"core.sparseCheckout", "true", true},
        {"remote.origin.url", "https://example.com/a.git", true},
        {"remote.origin.url", "git@example.com:a.git", true},
        {"remote.origin.url", "../other::odd", true},
        {"submodule.lib.update", "rebase", true},
        {"remote.origin.url", "ext::sh -c id", false},
        {"remote.origin.url", "helper://x", false},
        {"remote.origin.url", "ssh://-oProxyCommand=id/x", false},
        {"branch.main.remote", "ext::id", false},
        {"branch.main.mergeOptions", "-s evil", false},
        {"remote.origin.uploadpack", "id", false},
        {"submodule.lib.update", "!id", false},
        {"core.fsmonitor", "./x", false},
        {"core.hooksPath", "x", false},
        {"core.worktree", "/", false},
        {"diff.x.textconv", "id", false},
        {"alias.st", "status", false},
        {"includeIf.onbranch:x.path", "y", false},
        {"user", "", false},
    }));
    CAPTURE(key, value);
    CHECK(rules::is_harmless_git_setting(key, value) == expected);
}

TEST_CASE("an entry of PATH shows its installation and nothing personal") {
    const auto [entry, shown, hidden] = GENERATE(table<std::string, std::string, std::string>({
        {"home/.pyenv/shims", "home/.pyenv/versions/3/bin/python", "home/notes"},
        {"other/.nvm/versions/node/v20/bin", "other/.nvm/alias/default", "other/notes"},
        {"other/.cargo/bin", "other/.rustup/settings.toml", "other/.cargo/credentials.toml"},
        {"home/bin", "home/bin/tool", "home/share/notes"},
        {"home/.local/bin", "home/.local/lib/python3/site-packages/a.py", "home/.local/share/notes"},
        {"home/envs/ml/bin", "home/envs/ml/conda-meta/history", "home/envs/notes"},
        {"home/go/bin", "home/go/pkg/mod/cache", "home/go/src/notes"},
    }));
    Toolchains machine;
    for (const std::string& path : {entry + "/tool", shown, hidden}) machine.program(path);
    machine.host.environment["PATH"] = machine.disk / entry + ":" + machine.host.home + ":/:.";
    CAPTURE(entry);
    CHECK(machine.shows(shown));
    CHECK_FALSE(machine.shows(hidden));
}

TEST_CASE("links on PATH lead to their programs") {
    Toolchains machine;
    machine.program("home/.local/share/pipx/venvs/black/bin/black");
    machine.program("home/scripts/tidy");
    machine.disk.write("home/scripts/notes", "");
    machine.link("home/.local/bin/black", "home/.local/share/pipx/venvs/black/bin/black");
    machine.link("home/.local/bin/tidy", "home/scripts/tidy");
    machine.link("home/.local/bin/notes", "home/scripts/notes");
    machine.host.environment["PATH"] = machine.disk / "home/.local/bin";
    CHECK(machine.shows("home/.local/share/pipx/venvs/black/lib"));
    CHECK(machine.shows("home/scripts/tidy"));
    CHECK_FALSE(machine.shows("home/scripts/notes"));
}

TEST_CASE("what the workspace holds can choose only among the user's version managers") {
    Toolchains machine;
    const std::string python = "home/.local/share/uv/python/cpython-3/bin";
    machine.program(python + "/python3");
    machine.program("home/private/bin/python3");
    CHECK_FALSE(machine.shows(python));
    machine.disk.write("home/project/.venv/pyvenv.cfg", "home = " + machine.disk / python + "\n");
    CHECK(machine.shows(python));

    machine.disk.write("home/project/.venv/pyvenv.cfg", "home = " + machine.disk / "home/.pyenv/../private/bin\n");
    machine.link("home/project/.venv/bin", "home/private/bin");
    machine.link("home/bin/python", "home/project/.venv/bin/python3");
    machine.host.environment["PATH"] = machine.disk / "home/project/.venv/bin:" + machine.disk / "home/bin";
    CHECK_FALSE(machine.shows("home/private/bin/python3"));
}
