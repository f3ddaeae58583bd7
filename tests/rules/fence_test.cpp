#include <unistd.h>

#include "base/file.hpp"
#include "support/catch.hpp"
#include "support/screening.hpp"
#include "support/temp_dir.hpp"

using namespace stockade;
using rules::Grant;
using tests::rules_of;
using tests::screen_bash;

namespace {

/// A home on disk, with a project, its private /tmp, and links that lead out of it.
struct RealHome {
    RealHome() {
        for (const char* file : {"home/.ssh/id_rsa", "home/notes/a.txt", "home/project/src/a.c", "home/project/.env"}) {
            root.write(file, "secret words\n");
        }
        REQUIRE(::symlink("../notes", (root / "home/project/notes").c_str()) == 0);
        REQUIRE(::symlink("../../.ssh", (root / "home/project/src/keys").c_str()) == 0);
        REQUIRE(::symlink("src", (root / "home/project/out").c_str()) == 0);
    }

    [[nodiscard]] rules::Report screen(const std::string& code, const rules::Policy& policy = {}) const {
        return screen_bash(code, policy, context);
    }

    tests::TempDir root;
    rules::Context context{{root / "home"}, root / "home/project", root / "home/project", root / "tmp"};
};

}  // namespace

TEST_CASE("paths are judged by where they really lead") {
    const auto [code, expected] = GENERATE(table<std::string, std::string>({
        {"echo x > notes/new.txt", "fs.write-outside"},
        {"cat src/keys/id_rsa", "fs.read-credentials"},
        {"cat src/k*/id_rsa", "fs.read-credentials"},
        {"cat notes/../.ssh/id_rsa", "fs.read-credentials"},
        {"cd out/keys/.. && cat a.c", ""},
        {"cd notes && cat ../.ssh/id_rsa", "fs.read-credentials fs.read-outside"},
        {"cat /proc/self/cwd/../.ssh/id_rsa", "fs.read-credentials"},
        {"rm notes", ""},
        {"rm -rf notes src/a.c", ""},
        {"rm src/a.c; mv out/ src/a.c; rm -rf src/a.c", "fs.delete-recursive"},
        {"cd ~/notes && make", "fs.read-outside"},
        {"rm -r notes/", "fs.delete-outside"},
        {"rm -rf out/", "fs.delete-recursive"},
        {"mkdir -p src && rm -rf src", "fs.delete-recursive"},
        {"mkdir -p a/b && touch a/b/c && rm -rf a", ""},
        {"touch .env; cat .env", "fs.read-secret-file"},
        {"mv .env plain.txt", "fs.read-secret-file"},
        {"cp .bashrc ~", "fs.write-startup"},
        {"cd src; echo x > a.txt; cd ..; echo y > b.txt", ""},
        {"cd missing; echo x > ../b.txt", "fs.write-outside"},
        {"cd src; rm -rf ../build", "fs.delete-outside"},
    }));
    CAPTURE(code);
    CHECK(rules_of(RealHome{}.screen(code)) == expected);
}

TEST_CASE("a finding asks for the smallest grant that lets its effect happen") {
    const RealHome home;
    const auto grants = [&home](const std::string& code) { return home.screen(code).findings.at(0).grants; };
    const std::string notes = home.root / "home/notes";
    CHECK(grants("echo x > ~/notes/b.txt") == std::vector<Grant>{{Grant::Kind::write_file, notes + "/b.txt"}});
    CHECK(grants("cat ~/notes/a.txt") == std::vector<Grant>{{Grant::Kind::read, notes + "/a.txt"}});
    CHECK(grants("rm ~/notes/a.txt") == std::vector<Grant>{{Grant::Kind::write_directory, notes}});
    CHECK(grants("mkdir -p ~/notes/new") == std::vector<Grant>{{Grant::Kind::write_directory, notes + "/new"}});
    CHECK(grants("mkdir ~/notes/new") == std::vector<Grant>{{Grant::Kind::write_directory, notes}});
    CHECK(grants("curl https://Example.com./a") == std::vector<Grant>{{Grant::Kind::connect, "example.com:443"}});
    CHECK(grants("rm -r ~/notes").empty());
    CHECK(grants("ls ~/.ssh").empty());
}

TEST_CASE("scripts on disk are screened, in the private /tmp too") {
    const RealHome home;
    home.root.write("tmp/job.sh", "echo start\ngit reset --hard\n");
    home.root.write("home/project/tool", "#!/usr/bin/env python3\nimport os\nos.system('sudo id')\n");
    home.root.write("home/project/wrapper.sh", "unused() { sudo id; }\neval \"$(cat flags)\"\nexec \"$JAVA\" \"$@\"\n");

    const rules::Report report = home.screen("true; bash /tmp/job.sh");
    REQUIRE(rules_of(report) == "git.reset-hard");
    CHECK(report.findings[0].span.start == 6);
    CHECK_THAT(report.findings[0].message, mentions("/tmp/job.sh"));
    CHECK(rules_of(home.screen("./tool")) == "privilege.escalate");
    CHECK(rules_of(home.screen("echo true > /tmp/job.sh; bash /tmp/job.sh")).empty());

    rules::Policy careful;
    careful.verdicts["script.unresolved"] = {rules::Verdict::ask};
    CHECK(rules_of(home.screen("bash wrapper.sh")).empty());
    CHECK(rules_of(home.screen("bash wrapper.sh", careful)) == "script.unresolved");
}

TEST_CASE("a script on disk is judged for the arguments that it is given") {
    const RealHome home;
    home.root.write("home/project/dev",
                    "[ \"$1\" = -i ] && sudo id\ncase $1 in test) make;; setup|s) sudo id;; esac\n");
    for (const char* code : {"sh dev test", "sh dev"}) CHECK(rules_of(home.screen(code)).empty());
    for (const char* code : {"sh dev s", "sh dev -i", "sh dev $TASK", "sh dev s*", "bash -O nocasematch dev S"}) {
        CAPTURE(code);
        CHECK(rules_of(home.screen(code)) == "privilege.escalate");
    }
}

TEST_CASE("the lines of a script before its binary payload are screened") {
    const RealHome home;
    home.root.write("home/project/setup", std::string{"#!/bin/sh\nsudo id\nexit\n"} + '\0');
    CHECK(rules_of(home.screen("./setup")) == "privilege.escalate");
}

TEST_CASE("work that outgrows the code is refused") {
    const auto repeated = [](const std::string& text, int times) {
        std::string all;
        while (times-- > 0) all += text;
        return all;
    };
    for (const std::string& code : {"ln -s " + repeated("a/../", 800) + "l l;" + repeated("cat l;", 500),
                                    "echo " + repeated("a", 100'000) + " > f;" + repeated("cp f g;", 2000),
                                    repeated("cd a && ", 3000) + "true", "tar cf a" + repeated(" -C d f", 2000)}) {
        CHECK(rules_of(screen_bash(code)) == "shell.unparsed");
    }
}

TEST_CASE("a Python module is followed if the command wrote it, and is opaque if it shadows the library's") {
    const std::string write = "echo 'import os, job; os.system(\"sudo id\")' > job.py; ";
    CHECK(rules_of(screen_bash(write + "python3 -c 'import job'")) == "privilege.escalate");
    CHECK(rules_of(screen_bash(write + "python3 -m job")) == "privilege.escalate");
    CHECK(rules_of(screen_bash(write + "python3 -c 'import json'")).empty());

    const RealHome home;
    CHECK(home.screen("python3 -c 'import json'").read_only);
    home.root.write("home/project/json.py", "");
    CHECK_FALSE(home.screen("python3 -c 'import json'").read_only);
}

TEST_CASE("a report never quotes a file that the code may not read") {
    for (const char* code : {"source .env", "bash ~/notes/a.txt", "~/.ssh/id_rsa"}) {
        const rules::Report report = RealHome{}.screen(code);
        CHECK(report.verdict != rules::Verdict::allow);
        for (const rules::Effect& effect : report.effects) CHECK((effect.argv.empty() || effect.argv[0] != "secret"));
    }
}

TEST_CASE("the most specific path entry of a policy wins, and none uncovers a credential by accident") {
    rules::Policy policy;
    policy.filesystem.write = {{"/home/dev", "p.toml:1"}};
    policy.filesystem.deny = {{"/home/dev/project/secrets", "p.toml:2"}};
    policy.filesystem.read = {{"/home/dev/project/secrets/public", "p.toml:3"}};
    const auto [code, expected] = GENERATE(table<std::string, std::string>({
        {"echo x > ~/a.txt", ""},
        {"cat secrets/key", "fs.denied-path"},
        {"cat sec*/key", "fs.denied-path"},
        {"ls *", ""},
        {"cat secrets/public/key", ""},
        {"cat ~/.ssh/id_rsa", "fs.read-credentials"},
        {"echo x >> ~/.profile", "fs.write-startup"},
        {"rm -rf ~/notes", "fs.delete-recursive"},
    }));
    CAPTURE(code);
    CHECK(rules_of(screen_bash(code, policy)) == expected);
    CHECK(screen_bash("echo x > ~/a.txt", policy).effects.back().allowed_by == "p.toml:1");
}

TEST_CASE("a workspace under /tmp is judged as a workspace") {
    const rules::Context context{{"/home/dev"}, "/tmp/job/repo", "/tmp/job/repo", "/nonexistent"};
    for (const char* code : {"rm -rf src", "rm -rf /tmp/job", "rm -rf /tmp/*", "find /tmp -delete"}) {
        CAPTURE(code);
        CHECK(rules_of(screen_bash(code, {}, context)) == "fs.delete-recursive");
    }
    CHECK(rules_of(screen_bash("rm -rf /tmp/other", {}, context)).empty());
}

TEST_CASE("read_only holds only if everything is known and nothing is changed") {
    for (const char* code :
         {"ls -la | wc -l", "cd src && grep -rn TODO . | sort", "git status; git log -3", "x=a; echo $x"}) {
        CAPTURE(code);
        CHECK(screen_bash(code).read_only);
    }
    for (const char* code : {"echo $TOKEN", "env", "make", "ls > a", "sort -o a b", "git add .", "PATH=. ls",
                             "((PATH=0)); ls", "unset PATH; ls", "./ls", "cat ~/notes", "mkdir -p .", "curl localhost",
                             "git -c core.pager=x log", "cat $(cat list)"}) {
        CAPTURE(code);
        CHECK_FALSE(screen_bash(code).read_only);
    }
}

TEST_CASE("without a sandbox, what screening cannot see asks") {
    rules::Context context = tests::made_up_context();
    context.sandboxed = false;
    CHECK(rules_of(screen_bash("make", {}, context)) == "command.opaque");
    CHECK(rules_of(screen_bash("echo x > \"$OUT\"", {}, context)) == "fs.write-unknown");
    CHECK(rules_of(screen_bash("ls | sort > a; git commit -am x", {}, context)).empty());
}

TEST_CASE("inline Python that CPython surely refuses runs nothing, and other errors are unparsed") {
    for (const char* code :
         {"f(not=1)", "class A:\n  def not(s): pass", "try: a; except E: b", "f\"{a!r if b else c}\""}) {
        CAPTURE(code);
        CHECK(rules_of(screen_bash("python3 -c " + base::shell_quote(code))).empty());
        CHECK(rules_of(screen_bash("python3 -i <<< " + base::shell_quote(code))) == "python.unparsed");
    }
    CHECK(rules_of(screen_bash("python3 -c 'a b'")) == "python.unparsed");
}
