#pragma once

#include <sys/wait.h>

#include <functional>
#include <string>

#include "base/file.hpp"
#include "executor/run.hpp"
#include "support/temp_dir.hpp"

namespace stockade::executor {

/// A home with a secret and a workspace in it, and the rules that a default policy would give for them.
struct Scene {
    tests::TempDir home;
    std::string workspace = home / "project";
    Spec spec;

    Scene() {
        home.write("diary", "secret");
        home.write("tools/readme", "original");
        home.write("project/.git/config", "original");
        home.write("project/deep/down/key", "secret");
        home.write("project/vault/key", "secret");
        base::make_directories(home / "private-tmp");
        for (const char* path : {"/usr", "/bin", "/lib", "/lib64", "/etc"}) spec.paths.push_back({path});
        spec.paths.insert(spec.paths.end(), {{"/tmp", Access::write, home / "private-tmp"},
                                             {home / "tools", Access::read},
                                             {workspace, Access::write},
                                             {workspace + "/.git", Access::read},
                                             {workspace + "/deep/down/key", Access::deny},
                                             {workspace + "/vault", Access::deny}});
    }

    [[nodiscard]] Command shell(const std::string& script, Streams streams = Streams::capture) const {
        return {{"bash", "-c", script}, {{"PATH", "/usr/bin:/bin"}, {"HOME", home.path()}}, workspace, streams};
    }

    [[nodiscard]] Result run(const Command& command) const { return executor::run(spec, command, "auto"); }
    [[nodiscard]] Result run(const std::string& script) const { return run(shell(script)); }
};

/// Runs `body` in a child process, whose exit status is what it returns.
inline pid_t in_child(const std::function<int()>& body) {
    const pid_t child = ::fork();
    if (child != 0) return child;
    try {
        ::_exit(body());
    } catch (const std::exception&) {
        ::_exit(125);
    }
}

inline int exit_code_of(pid_t child) {
    int status = 0;
    ::waitpid(child, &status, 0);
    return WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace stockade::executor
