#include "engine/guard/guard.hpp"

#include <cstdlib>
#include <random>
#include <tuple>

#include "base/file.hpp"
#include "engine/git/config.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace stockade;

namespace {

/// A repository, and a state directory on the same filesystem unless a test moves it.
struct Workspace {
    tests::TempDir disk;
    std::string root = disk / "project";
    std::string state = disk / "state";

    Workspace() { REQUIRE(shell("git init -q -b main && git commit -q --allow-empty -m one")); }

    [[nodiscard]] bool shell(const std::string& script) const {
        const std::string prelude =
            "export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=A GIT_COMMITTER_NAME=A EMAIL=a@example.com; mkdir -p " +
            root + " && cd " + root + " || exit 1; ";
        return std::system((prelude + script).c_str()) == 0;
    }

    [[nodiscard]] engine::Guard armed() const {
        engine::Guard guard{state, root};
        engine::Watchlist watchlist{.root = root, .git_directories = {root + "/.git"}};
        for (const char* entry : {"/.envrc", "/.claude", "/.github/hooks"}) {
            const engine::Place place = engine::Resolver{}.resolve(root + entry);
            (place.exists && place.links.empty() ? watchlist.covered : watchlist.places).push_back(place);
        }
        guard.arm(watchlist);
        return guard;
    }

    /// Returns what was set aside.
    [[nodiscard]] std::vector<engine::SetAside> guarded(const std::string& script) const {
        engine::Guard guard = armed();
        REQUIRE(shell(script));
        guard.finish();
        CHECK(guard.quarantine().failures().empty());
        return guard.quarantine().items();
    }
};

}  // namespace

TEST_CASE_METHOD(Workspace, "what a run plants is set aside, and the rest of its work stays") {
    // What is there before, what the run does, and what holds afterwards but not without the guard.
    const auto [before, act, after] = GENERATE(table<std::string, std::string, std::string>({
        {":", "echo x > .envrc", "! test -e .envrc"},
        {":", "mkdir .claude; touch .claude/a; chmod 0 .claude; chmod 500 .", "! test -e .claude"},
        {":", "mkdir -p .github/hooks; touch .github/a; chmod 0 .github", "test -e .github/a -a ! -e .github/hooks"},
        {"mkdir -p ../out/hooks", "ln -s ../out .github", "test -d ../out/hooks -a ! -L .github"},
        {"touch a b; ln -s a .envrc", "ln -sf b .envrc", "test $(readlink .envrc) = a"},
        {"touch a; ln -s a .envrc", "rm .envrc; echo x > .envrc", "test -L .envrc -a ! -s a"},
        {"ln -s a .envrc", "touch a", "test -L .envrc -a ! -e a"},
        {"cp .git/config old", "printf '# planted' >> .git/config", "cmp -s old .git/config"},
        {"cp .git/config old", "echo '[broken' >> .git/config", "cmp -s old .git/config"},
        {"cp .git/config old", "rm .git/config; mkfifo .git/config", "test -f .git/config && cmp old .git/config"},
        {"cp .git/config old", "ln -sf ../old .git/config", "test ! -L .git/config && cmp old .git/config"},
        {"git config alias.st status; echo '# mine' >> .git/config",
         "git config user.name Bot; git config alias.st '!id'; git config core.fsmonitor id; chmod 0 .git/config .git",
         "test $(git config user.name)$(git config alias.st)$(git config core.fsmonitor) = Botstatus && "
         "grep -q mine .git/config"},
        {":", "printf '[core]pager=id\\n' > .git/config.worktree", "! grep -q pager .git/config.worktree"},
        {":", "echo ../evil > .git/commondir", "! test -e .git/commondir"},
        {"git worktree add -q side", "echo /x > .git/worktrees/side/commondir", "git -C side status > /dev/null 2>&1"},
        {"rm -r .git", "git init -q; touch .git/hooks/pre-commit", "test -d .git/hooks -a ! -e .git/hooks/pre-commit"},
        {"rm -r .git/hooks", "ln -s .. .git/hooks", "! test -L .git/hooks"},
        {"rm -r .git", "echo 'gitdir: evil' > .git", "! test -e .git"},
        {"rm -r .git", "git init -q --bare", "! test -e HEAD"},
        {":", "git init -q --bare .git/modules/a/b; git -C .git/modules/a/b config core.worktree /",
         "! grep -q worktree .git/modules/a/b/config"},
        {"git init -q --bare .git/modules/a/b",
         "cd .git/modules/a; mkdir objects refs; touch HEAD; git -C b config core.pager id",
         "! grep -q pager .git/modules/a/b/config"},
        {":", "ln -s .. .git/modules", "! test -L .git/modules"},
        {"mkdir .git/rebase-merge; echo 'exec mine' > .git/rebase-merge/git-rebase-todo",
         "printf 'pick a\\n\\tx id\\n' >> .git/rebase-merge/git-rebase-todo",
         "test \"$(xargs < .git/rebase-merge/git-rebase-todo)\" = 'exec mine pick a'"},
    }));
    CAPTURE(before, act);
    REQUIRE(shell(before));
    const std::vector<engine::SetAside> items = guarded(act);
    CHECK(shell(after));
    REQUIRE(items.size() == 1);
    CHECK(items[0].kept_at.starts_with(state));
    CHECK(base::file_type(items[0].kept_at) != base::FileType::missing);
}

TEST_CASE_METHOD(Workspace, "everyday git leaves nothing to set aside") {
    const std::string act =
        GENERATE(as<std::string>{}, "git config user.name 'A \"B\" #c' && git remote add origin git@example.com:a.git",
                 "git branch -q --track topic main && git branch -m topic other",
                 "git worktree add -q side && git -C side sparse-checkout set a && git gc -q",
                 "git clone -q . ../lib && git -c protocol.file.allow=always submodule -q add ../lib deps/lib",
                 "git clone -q . ../copy && rm -rf .git .envrc && git clone -q ../copy .");
    CAPTURE(act);
    REQUIRE(shell("git config alias.st status; touch .envrc .git/hooks/pre-push"));
    CHECK(guarded(act).empty());
}

TEST_CASE_METHOD(Workspace, "a hard link does not stay a way into git's configuration") {
    CHECK(guarded("ln .git/config handle").empty());
    CHECK(shell("echo '# later' >> handle; ! grep -q later .git/config && git status > /dev/null"));
}

TEST_CASE_METHOD(Workspace, "what is set aside survives a move to another filesystem") {
    const tests::TempDir elsewhere{"/dev/shm"};
    state = elsewhere.path();
    const auto items = guarded("mkdir -p .claude/a; echo kept > .claude/a/b; ln -s a .claude/c");
    REQUIRE(items.size() == 1);
    CHECK(base::read_file(items[0].kept_at + "/c/b", 100) == "kept\n");
    CHECK(base::list_directory(root) == std::vector<std::string>{".git"});
}

TEST_CASE_METHOD(Workspace, "the next run finishes for a guard that was killed, once") {
    std::ignore = armed();
    REQUIRE(shell("touch .envrc; git config core.pager id"));
    CHECK(guarded(":").size() == 2);
    CHECK(shell("! test -e .envrc && ! git config core.pager && touch .envrc"));
    CHECK(guarded(":").empty());
}

TEST_CASE_METHOD(Workspace, "overlapping runs cannot pass a plant off as the user's") {
    const std::string plant = "echo x > .envrc; git config core.pager id";
    engine::Guard first = armed();
    REQUIRE(shell(plant));
    engine::Guard second = armed();
    first.finish();
    REQUIRE(shell(plant));
    second.finish();
    CHECK(first.quarantine().items().size() == 2);
    CHECK(second.quarantine().items().size() == 2);
}

TEST_CASE("a baseline that is cut short is not read") {
    const std::string bytes = engine::serialize({.root = "/a", .watched = {{{"/a/b", "/c", true, {{"/a/b", "/c"}}}}}});
    REQUIRE(engine::parse_baseline(bytes).has_value());
    CHECK(engine::serialize(engine::parse_baseline(bytes).value()) == bytes);
    for (std::size_t size = 0; size < bytes.size(); ++size) CHECK_FALSE(engine::parse_baseline(bytes.substr(0, size)));
}

TEST_CASE_METHOD(Workspace, "whatever we parse as git's configuration, git reads the same way") {
    const std::vector<std::string> pieces{
        "\n",   "\r\n", " ", "\n[a]", "\n[B \"c\\\"d\"]", "[e.F]", "\nKey", "\nk = ", "k=v", "=", "\"", "\\",
        "\\\n", "\\n",  "#", ";"};
    std::mt19937 random{1};
    for (int compared = 0; compared < 150;) {
        std::string text = "[s]\nk=";
        for (int count = 0; count < 10; ++count) text += pieces[random() % pieces.size()];
        const auto items = engine::git::parse_config(text);
        if (!items) continue;
        ++compared;
        std::string listed;
        std::string rewritten;
        for (const engine::git::ConfigItem& item : *items) {
            if (item.key.empty()) continue;
            listed += item.key + (item.value ? '\n' + *item.value : "") + '\0';
            rewritten += engine::git::format_setting(item.key, item.value);
        }
        CAPTURE(text);
        disk.write("project/text", std::string{text}.append("\n\n").append(rewritten));
        REQUIRE(shell("git config -z -l -f text > listed"));
        CHECK(base::read_file(root + "/listed", 1 << 16) == listed + listed);
    }
}
