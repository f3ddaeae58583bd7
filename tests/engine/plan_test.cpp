#include "engine/plan.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/path.hpp"
#include "engine/code.hpp"
#include "engine/environment.hpp"
#include "engine/placeholders.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace stockade;
using base::FileType;
using executor::Access;
using Kind = rules::Grant::Kind;

namespace {

/// A home with a repository at ~/project.
struct Home {
    tests::TempDir disk;
    engine::Setup setup{{.host = {disk.path()}, .workspace = disk / "project", .cwd = disk / "project"}};
    engine::Allowance allowance;

    Home() {
        for (const char* file : {".ssh/id", ".bashrc", "notes/a", "project/.git/HEAD", "project/.git/hooks/a.sample",
                                 "project/.envrc", ".local/state/stockade/audit", ".cache/stockade/a"}) {
            disk.write(file, "");
        }
    }

    [[nodiscard]] engine::Site site() const {
        return engine::survey(setup, engine::scratch_for(setup.context.host, setup.context.workspace), allowance);
    }

    [[nodiscard]] engine::Plan plan() const { return engine::make_plan(setup, site(), allowance); }

    [[nodiscard]] Access access(const std::string& relative) const {
        executor::PathRule closest{"", Access::deny};
        for (const executor::PathRule& rule : plan().spec.paths) {
            if (!rule.source.empty() || !base::is_within(disk / relative, rule.path)) continue;
            if (rule.path.size() >= closest.path.size()) closest = rule;
        }
        return closest.access;
    }

    [[nodiscard]] bool watches(const std::string& relative) const {
        const std::vector<engine::Place> places = plan().watchlist.places;
        return std::any_of(places.begin(), places.end(),
                           [&](const auto& place) { return place.path == disk / relative; });
    }
};

}  // namespace

TEST_CASE_METHOD(Home, "by default only the workspace is writable, less what runs later") {
    CHECK(access("project/src/a.c") == Access::write);
    CHECK(access("project/.git/HEAD") == Access::read);
    CHECK(access("project/.envrc") == Access::read);
    CHECK(access("notes/a") == Access::deny);
    CHECK(access(".bashrc") == Access::deny);
    CHECK(watches("project/.claude"));
    CHECK_FALSE(watches(".zshrc"));
}

TEST_CASE_METHOD(Home, "a git command opens .git but not its hooks, and not in read-only mode") {
    disk.write("project/.git/config", "[core]\nhooksPath = tools/hooks\n");
    disk.write("project/tools/hooks/pre-commit", "");
    for (const std::string name : {"HEAD", "objects/a", "refs/a"}) disk.write("project/.git/modules/a/b/" + name, "");
    disk.write("project/.git/modules/a/b/hooks/post-merge", "");
    allowance.writes_git = true;
    CHECK(access("project/.git/HEAD") == Access::write);
    for (const char* hooks : {"project/.git/hooks", "project/tools/hooks", "project/.git/modules/a/b/hooks"}) {
        CHECK(access(hooks) == Access::read);
    }
    setup.policy.mode.value = rules::Mode::read_only;
    CHECK(access("project/.git/HEAD") == Access::read);
    CHECK(access("project/src") == Access::read);
}

TEST_CASE_METHOD(Home, "opening home leaves credentials, start-up files and our own state alone") {
    setup.policy.filesystem.write = {{disk.path()}, {disk / ".local/state/stockade"}};
    setup.policy.files = {disk.write("policy.toml", "")};
    CHECK(access("notes/a") == Access::write);
    CHECK(access(".ssh/id") == Access::deny);
    CHECK(access(".local/state/stockade/audit") == Access::deny);
    for (const char* path : {".bashrc", "policy.toml", ".cache/stockade/a", "project/.git/HEAD"}) {
        CAPTURE(path);
        CHECK(access(path) == Access::read);
    }
    CHECK(watches(".zshrc"));
    CHECK(watches(".config/stockade"));

    setup.policy.filesystem.read = {{disk / ".ssh"}};
    CHECK(access(".ssh/id") == Access::read);
}

TEST_CASE_METHOD(Home, "dotfiles that link into the workspace are protected there") {
    for (const std::string name : {".zshrc", ".netrc"}) {
        REQUIRE(::symlink(disk.write("project/dot" + name, "").c_str(), (disk / name).c_str()) == 0);
    }
    CHECK(access("project/dot.zshrc") == Access::read);
    CHECK(access("project/dot.netrc") == Access::deny);
}

TEST_CASE_METHOD(Home, "protecting a path never uncovers it") {
    disk.write("project/.github/hooks/a", "");
    REQUIRE(::symlink("../notes", (disk / "project/.claude").c_str()) == 0);
    setup.policy.filesystem.deny = {{disk / "project/.github"}, {disk / "project/.mcp.json"}};
    CHECK(access("project/.github/hooks/a") == Access::deny);
    CHECK(access("notes/a") == Access::deny);
    CHECK(watches("project/.claude"));
    CHECK(watches("project/.mcp.json"));
}

TEST_CASE_METHOD(Home, "an approval opens its target and nothing else") {
    setup.policy.filesystem.deny = {{disk / "project/secrets"}};
    allowance.grants = {{Kind::write_file, disk / "notes/a"},
                        {Kind::read, disk / "project/src"},
                        {Kind::read, disk / "project/secrets/key"},
                        {Kind::write_directory, disk.path()},
                        {Kind::connect, "example.com"}};
    CHECK(access("notes/a") == Access::write);
    CHECK(access("notes/b") == Access::deny);
    CHECK(access("project/src") == Access::write);
    CHECK(access("project/secrets/key") == Access::deny);
    CHECK(plan().notices.size() == 2);
    CHECK(plan().spec.network.allow == std::vector<std::string>{"example.com"});
}

TEST_CASE_METHOD(Home, "a .git file uncovers only a repository that points back") {
    setup.context.workspace = disk / "linked";
    disk.write("linked/.git", "gitdir: ../project/.git/worktrees/linked\n");
    disk.write("project/.git/worktrees/linked/commondir", "../..\n");
    disk.write("project/.git/worktrees/linked/gitdir", disk / "elsewhere/.git\n");
    allowance.writes_git = true;
    CHECK(access("project/.git/HEAD") == Access::deny);

    disk.write("project/.git/worktrees/linked/gitdir", disk / "linked/.git\n");
    CHECK(access("project/.git/HEAD") == Access::write);
    CHECK(access("project/.git/hooks") == Access::read);
    CHECK(access("linked/.git") == Access::read);
    CHECK(access("project/src") == Access::deny);

    disk.write("linked/.git", "gitdir: fake\n");
    disk.write("linked/fake/commondir", disk / "project/.git\n");
    disk.write("linked/fake/gitdir", disk / "linked/.git\n");
    CHECK(access("project/.git/HEAD") == Access::deny);
}

TEST_CASE_METHOD(Home, "the environment is an allowlist that the policy extends") {
    setup.context.host.environment = {{"LC_ALL", "C"}, {"API_TOKEN", "x"},     {"BASH_ENV", "x"},
                                      {"CI", "1"},     {"SSH_AUTH_SOCK", "x"}, {"https_proxy", "x"}};
    setup.policy.env = {.pass = {{"CI"}, {"UNSET"}}, .set = {{"TZ", "UTC"}, {"STOCKADE_SANDBOX", ""}}};
    const base::Environment environment = engine::make_environment(setup, site());
    CHECK(std::none_of(environment.begin(), environment.end(), [](const auto& entry) { return entry.second == "x"; }));
    CHECK(environment.at("LC_ALL") + environment.at("CI") + environment.at("TZ") == "C1UTC");
    CHECK(environment.at("STOCKADE_SANDBOX") == "1");
    CHECK_FALSE(environment.contains("UNSET"));
}

TEST_CASE_METHOD(Home, "placeholders go unless they were used") {
    allowance.grants = {{Kind::write_file, disk / "new/deep/unused"},
                        {Kind::write_file, disk / "notes/emptied"},
                        {Kind::write_directory, disk / "folder"}};
    {
        engine::Placeholders placeholders;
        for (const rules::Grant& grant : allowance.grants) placeholders.provide(grant, plan().spec);
        CHECK(base::file_type(disk / "new/deep/unused") == FileType::regular);
        CHECK(base::file_type(disk / "folder") == FileType::directory);
        REQUIRE(::truncate((disk / "notes/emptied").c_str(), 0) == 0);
    }
    CHECK(base::file_type(disk / "new") == FileType::missing);
    CHECK(base::file_type(disk / "folder") == FileType::missing);
    CHECK(base::file_type(disk / "notes/emptied") == FileType::regular);

    REQUIRE(::symlink("notes", (disk / "folder").c_str()) == 0);
    CHECK_THROWS_WITH(engine::Placeholders{}.provide(allowance.grants.back(), plan().spec), mentions("now leads to"));
}

TEST_CASE_METHOD(Home, "private folders are pruned when it is due and they are not in use") {
    using std::chrono::hours;
    const engine::Scratch scratch = site().scratch;
    const engine::ScratchLease lease{scratch};
    const engine::ScratchLease busy{engine::scratch_for(setup.context.host, "/busy")};
    const engine::Scratch idle = engine::ScratchLease{engine::scratch_for(setup.context.host, "/idle")}.folders();
    const std::string file = disk.write(scratch.tmp() + "/a", std::string(8192, 'x'));

    lease.prune({.size = 1});
    lease.prune({.interval = hours{0}});
    CHECK(base::file_type(file) == FileType::regular);
    CHECK(base::file_type(idle.root) == FileType::directory);

    lease.prune(GENERATE(engine::Retention{.interval = hours{0}, .size = 1},
                         engine::Retention{.interval = hours{0}, .tmp_age = hours{0}}));
    CHECK(base::file_type(file) == FileType::missing);

    lease.prune({.interval = hours{0}, .cache_age = hours{0}});
    CHECK(base::file_type(idle.root) == FileType::missing);
    CHECK(base::file_type(busy.folders().root) == FileType::directory);
}

TEST_CASE("an argv is written so that bash reads it back") {
    CHECK(engine::code_from_argv({"ls", "a b", "", "$X", "~"}).text == "ls 'a b' '' '$X' '~'");
    CHECK(engine::code_from_argv({"time", "ls"}).text == "'time' ls");
    CHECK(engine::code_from_argv({"A=1", "ls"}).text == "'A=1' ls");
    CHECK_THROWS(engine::code_from_argv({}));
}

TEST_CASE("the language goes by the flag, then the name, then the shebang") {
    using rules::Language;
    const tests::TempDir disk;
    CHECK(engine::code_from_text("#!/usr/bin/env -S python3 -u\n", {}).language == Language::python);
    CHECK(engine::code_from_text("#!/opt/python/bin/bash", {}).language == Language::bash);
    CHECK(engine::code_from_file(disk.write("a.py", ""), {}).language == Language::python);
    CHECK(engine::code_from_file(disk / "a.py", Language::bash).language == Language::bash);
    CHECK_THROWS_WITH(engine::code_from_file("/dev/zero", {}), mentions("limit"));
}
