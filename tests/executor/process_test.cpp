#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <sched.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <utmp.h>

#include <array>
#include <future>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "executor/descriptors.hpp"
#include "scene.hpp"
#include "support/catch.hpp"

namespace stockade::executor {
namespace {

using namespace std::chrono_literals;
using Status = Result::Status;

/// Reads until `wanted` has come or, without one, to the end. Gives up on a writer that hangs.
std::string read_until(const base::Fd& from, std::string_view wanted = {}) {
    std::string text;
    pollfd readable{from.get(), POLLIN};
    for (char byte = 0; wanted.empty() || !text.ends_with(wanted); text += byte) {
        if (::poll(&readable, 1, 20'000) == 0) return text + "(hung)";
        if (::read(from.get(), &byte, 1) <= 0) break;
    }
    return text;
}

/// A process that runs a script with inherited streams, as the command line does. It is a job of its own.
struct Caller {
    base::Fd output;
    pid_t pid = 0;

    Caller(const Scene& scene, const std::string& script) {
        FdPair pipe = make_output_pipe();
        pid = in_child([&] {
            ::setpgid(0, 0);
            for (const int signal : {SIGINT, SIGQUIT, SIGHUP, SIGTERM, SIGTSTP}) ::signal(signal, SIG_DFL);
            pipe.ours.reset();
            ::dup2(pipe.theirs.get(), STDOUT_FILENO);
            ::dup2(pipe.theirs.get(), STDERR_FILENO);
            return scene.run(scene.shell(script, Streams::inherit)).exit_code;
        });
        output = std::move(pipe.ours);
    }
};

TEST_CASE("the result says how the command ended") {
    const auto [argv, status, code, error] = GENERATE(table<std::vector<std::string>, Status, int, std::string>({
        {{"sh", "-c", "echo oops >&2; exit 9"}, Status::exited, 9, "oops\n"},
        {{"sh", "-c", "kill -9 $$"}, Status::signaled, 137, ""},
        {{"no-such-program"}, Status::exited, 127, "stockade: no-such-program: command not found\n"},
        {{".git/config"}, Status::exited, 126, "stockade: .git/config: Permission denied\n"},
    }));
    const Scene scene;
    Command command = scene.shell("");
    command.argv = argv;
    const Result result = scene.run(command);
    CHECK(result.status == status);
    CHECK(result.exit_code == code);
    CHECK(result.err == error);
}

TEST_CASE("the command gets the caller's umask and ignored signals, but a working SIGPIPE") {
    const Scene scene;
    CHECK(exit_code_of(in_child([&] {
              ::umask(027);
              for (int signal = 1; signal < NSIG; ++signal) ::signal(signal, SIG_DFL);
              for (const int signal : {SIGHUP, SIGPIPE, SIGCHLD}) ::signal(signal, SIG_IGN);
              return scene.run("umask; trap -p").out == "0027\ntrap -- '' SIGHUP\n" ? 0 : 1;
          })) == 0);
}

TEST_CASE("a timeout asks first, then kills, and keeps the output") {
    Scene scene;
    scene.spec.limits.timeout = 1s;
    const Result result = scene.run("trap 'echo asked' TERM; echo started; while :; do sleep 9 & wait; done");
    CHECK(result.status == Status::timeout);
    CHECK(result.exit_code == 128 + SIGKILL);
    CHECK(result.out == "started\nasked\n");
}

TEST_CASE("an output limit keeps the head and the tail") {
    Scene scene;
    scene.spec.limits.output = 14;
    const std::string clipped = "1\n2\n3\n4\n[stockade: 588881 bytes omitted]\n100000\n";
    const Result result = scene.run("seq 100000; echo short >&2");
    CHECK(result.out == clipped);
    CHECK(result.err == "short\n");
    CHECK(result.truncated);

    const Caller caller{scene, "echo 1 >&2; seq 2 100000"};
    CHECK(read_until(caller.output) == clipped);
    CHECK(exit_code_of(caller.pid) == 0);
}

TEST_CASE("a reader that leaves ends the command and not the caller") {
    Scene scene;
    if (GENERATE(false, true)) scene.spec.limits.output = 1 << 30;
    Caller caller{scene, "exec yes"};
    CHECK(read_until(caller.output, "\n") == "y\n");
    caller.output.reset();
    CHECK(exit_code_of(caller.pid) == 128 + SIGPIPE);
}

TEST_CASE("a signal to the caller reaches the whole process group") {
    const int signal = GENERATE(SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH);
    const Scene scene;
    const Caller caller{scene, fmt::format("trap : {0}; (trap 'exit 42' {0}; echo ready; for i in {{1..200}}; do sleep "
                                           "0.1 & wait; done); exit $?",
                                           signal)};
    REQUIRE(read_until(caller.output, "\n") == "ready\n");
    ::kill(caller.pid, signal);
    CHECK(exit_code_of(caller.pid) == 42);
}

TEST_CASE("the caller stops and continues with the command") {
    const Scene scene;
    const Caller caller{scene, "trap 'exit 42' CONT; sleep 20 & echo ready; wait"};
    REQUIRE(read_until(caller.output, "\n") == "ready\n");
    ::kill(-caller.pid, SIGTSTP);
    int status = 0;
    ::waitpid(caller.pid, &status, WUNTRACED);
    CHECK(WIFSTOPPED(status));
    ::kill(-caller.pid, SIGCONT);
    CHECK(exit_code_of(caller.pid) == 42);
}

TEST_CASE("an inherited terminal can be read and reopened, and Ctrl-C works") {
    const Scene scene;
    std::array<int, 2> ends{};
    REQUIRE(::openpty(&ends[0], &ends[1], nullptr, nullptr, nullptr) == 0);
    const base::Fd keyboard{ends[0]};
    const base::Fd terminal{ends[1]};
    const pid_t caller = in_child([&] {
        ::login_tty(terminal.get());
        ::signal(SIGINT, SIG_DFL);
        const std::string script = "read word < /dev/stdin; test -t 1 && echo got $word > /dev/stderr; read -t 20";
        return scene.run(scene.shell(script, Streams::inherit)).exit_code;
    });
    base::write_all(keyboard.get(), "hello\n", "the terminal");
    CHECK(read_until(keyboard, "got hello\r\n") == "hello\r\ngot hello\r\n");
    base::write_all(keyboard.get(), "\x03", "the terminal");
    CHECK(exit_code_of(caller) == 128 + SIGINT);
}

TEST_CASE("nothing outlives the run") {
    const Scene scene;
    REQUIRE(scene.run("exec 9> lock; flock 9; setsid sleep 60 & exec 9>&-; flock -n lock true || echo held").out ==
            "held\n");
    CHECK(::flock(base::open_file(scene.workspace + "/lock", O_RDONLY).get(), LOCK_EX | LOCK_NB) == 0);
}

TEST_CASE("nothing outlives a killed caller") {
    const Scene scene;
    const Caller caller{scene, "setsid sleep 60 & echo ready; sleep 60"};
    REQUIRE(read_until(caller.output, "\n") == "ready\n");
    ::kill(caller.pid, SIGKILL);
    CHECK(exit_code_of(caller.pid) == -SIGKILL);
    CHECK(read_until(caller.output).empty());
}

TEST_CASE("a caller without standard streams can still run a command") {
    const Scene scene;
    CHECK(exit_code_of(in_child([&] {
              ::close_range(STDIN_FILENO, STDERR_FILENO, 0);
              return scene.run(scene.shell("test -e /dev/fd/0 || exit 42", Streams::inherit)).exit_code;
          })) == 42);
}

TEST_CASE("without user namespaces, the error names the fix") {
    const Scene scene;
    // A user who is not mapped in a namespace may not create another.
    CHECK(exit_code_of(in_child([&] {
              base::checked(::unshare(CLONE_NEWUSER), "create", "a namespace");
              try {
                  return run(scene.spec, scene.shell("exit 1"), "native").exit_code;
              } catch (const base::Error& error) {
                  return base::contains(error.what(), "user.max_user_namespaces") ? 0 : 2;
              }
          })) == 0);
}

TEST_CASE("threads run commands at the same time") {
    const Scene scene;
    std::vector<std::future<Result>> results;
    for (int index = 0; index < 8; ++index) {
        Command command = scene.shell(fmt::format("echo {}", index));
        command.forward_signals = false;
        results.push_back(std::async(std::launch::async, [&scene, command] { return scene.run(command); }));
    }
    for (int index = 0; index < 8; ++index) CHECK(results[index].get().out == fmt::format("{}\n", index));
}

}  // namespace
}  // namespace stockade::executor
