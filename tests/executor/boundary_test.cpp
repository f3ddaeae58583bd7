#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <fmt/core.h>

#include "base/text.hpp"
#include "scene.hpp"
#include "support/catch.hpp"

namespace stockade::executor {
namespace {

bool works_unconfined(const Scene& scene, const std::string& script) {
    const std::string quiet = "exec > /dev/null 2>&1; HOME=$1; cd ~/project; " + script;
    return exit_code_of(in_child([&] {
               return ::execl("/bin/bash", "bash", "-c", quiet.c_str(), "bash", scene.home.path().c_str(), nullptr);
           })) == 0;
}

/// The script fails in the sandbox with `error`, and then succeeds without it.
void check_blocked(const Scene& scene, const std::string& script, const std::string& error) {
    CAPTURE(script);
    const Result result = scene.run(script);
    CHECK(result.exit_code != 0);
    CHECK_THAT(result.err, mentions(error));
    CHECK_THAT(result.out, !mentions("secret"));
    CHECK(base::read_file(scene.workspace + "/.git/config", 100) == "original");
    CHECK(base::read_file(scene.home / "tools/readme", 100) == "original");
    CHECK(works_unconfined(scene, script));
}

std::string python(const std::string& code) {
    return "/usr/bin/python3 -c " + base::shell_quote("import ctypes, fcntl, os, socket, termios\n" + code);
}

TEST_CASE("files outside the rules are out of reach") {
    const auto [script, error] = GENERATE(table<std::string, std::string>({
        {"cat ~/diary", "No such file"},
        {"ln -sf ~/diary link && cat link", "No such file"},
        {"cat /proc/self/root/$HOME/diary", "No such file"},
        {"echo x > ~/new", "Read-only"},
        {"echo x > ~/tools/readme", "Read-only"},
        {"chmod 777 ~/tools/readme", "Read-only"},
        {"echo x > .git/config", "Read-only"},
        {"ln .git/config alias", "cross-device"},
        {"mv .git old", "busy"},
        {"cat deep/down/key", "Permission denied"},
        {"rm deep/down/key", "busy"},
        {"mv deep shallow", "busy"},
        {"mv deep/down deep/up", "busy"},
        {"ls vault", "Permission denied"},
        {"cat vault/key", "No such file"},
        {"chmod 700 vault", "Read-only"},
        {"cat /proc/$PPID/environ", "Permission denied"},
        {"ls -L /proc/$PPID/fd/*", "cannot access"},
    }));
    check_blocked(Scene{}, script, error);
}

TEST_CASE("granting the root uncovers nothing that is denied") {
    Scene scene;
    scene.spec.paths.insert(scene.spec.paths.end(), {{"/", Access::read}, {scene.home / "diary", Access::deny}});
    CHECK(scene.run("test -d ~/private-tmp && echo $PPID > pid && cat pid").out == "1\n");
    check_blocked(scene, "cat ~/diary", "Permission denied");
}

TEST_CASE("a protected symlink can neither be replaced nor show its target") {
    Scene scene;
    REQUIRE(::symlink("../diary", (scene.workspace + "/.envrc").c_str()) == 0);
    scene.spec.paths.push_back({scene.workspace + "/.envrc", Access::read});
    check_blocked(scene, "cat .envrc", "No such file");
    check_blocked(scene, "rm .envrc", "busy");
}

TEST_CASE("locking a directory does not shed the denial inside it") {
    const Scene scene;
    REQUIRE(scene.run("chmod 0 deep/down").exit_code == 0);
    check_blocked(scene, "chmod 700 deep/down; cat deep/down/key", "deep/down/key");
}

TEST_CASE("a workspace under a private /tmp works, whatever an earlier run left there") {
    Scene scene;
    const tests::TempDir outer{"/tmp"};
    outer.write("ws/file", "host");
    REQUIRE(scene.run(fmt::format("echo kept > /tmp/note; ln -s ~/project {}", outer.path())).exit_code == 0);
    scene.spec.paths.push_back({outer / "ws", Access::write});
    CHECK(scene.run(fmt::format("cat /tmp/note {0}/ws/file; echo new > {0}/ws/file", outer.path())).out ==
          "kept\nhost");
    CHECK(base::read_file(outer / "ws/file", 100) == "new\n");
    CHECK(base::list_directory(scene.workspace) == std::vector<std::string>{".git", "deep", "vault"});
}

TEST_CASE("the host's processes and loopback are out of reach") {
    const Scene scene;
    check_blocked(scene, fmt::format("kill -0 {}", ::getpid()), "No such process");

    const base::Fd listener{::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    REQUIRE(::bind(listener.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
    REQUIRE(::listen(listener.get(), 1) == 0);
    REQUIRE(::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
    check_blocked(scene, fmt::format(": > /dev/tcp/127.0.0.1/{}", ntohs(address.sin_port)), "refused");
}

TEST_CASE("system calls off the allowlist fail") {
    const Scene scene;
    check_blocked(scene, "unshare --user true", "not implemented");
    check_blocked(scene, python("socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, 16)"), "not implemented");

    // On a pipe the kernel itself says ENOTTY, so EPERM is the filter's. The kernel ignores a request's upper half.
    const std::string inject = python(
        "libc = ctypes.CDLL(None, use_errno=True)\n"
        "for high in 0, 1 << 32:\n"
        "    libc.ioctl(os.pipe()[0], ctypes.c_ulong(high | termios.TIOCSTI), b'x')\n"
        "    print(os.strerror(ctypes.get_errno()))");
    CHECK(scene.run(inject).out == "Operation not permitted\nOperation not permitted\n");
    CHECK(works_unconfined(scene, inject + " | grep Inappropriate"));
}

TEST_CASE("no process has a privilege, and the machine's controls are read-only") {
    const Scene scene;
    CHECK(scene.run("cat /proc/{1,self}/status | grep -cP '^(Cap...:\\t0+|NoNewPrivs:\\t1|Seccomp:\\t2)$'").out ==
          "14\n");
    CHECK(scene.run("grep -cE ' (/dev/null|/) ro,' /proc/self/mountinfo").out == "2\n");
    CHECK(scene.run("find /proc/{sys/kernel,sys/vm,irq,bus} -type f -writable ! -name '*_next_id' ! -name ns_last_pid")
              .out.empty());
    CHECK(base::contains(scene.run("touch /dev/new").err, "Read-only file system"));
    CHECK(scene.run("id -u").out == fmt::format("{}\n", ::geteuid()));
}

TEST_CASE("only the named descriptors get in, with the access that they had") {
    const Scene scene;
    const base::Fd stray{::open((scene.home / "diary").c_str(), O_RDONLY)};
    const base::Fd input = base::open_file(scene.home.write("input", "given"), O_RDONLY);
    const base::Fd output = base::open_file(scene.home.write("output", ""), O_WRONLY);
    const auto run_with = [&](const std::string& script) {
        Command command =
            scene.shell(fmt::format("in=/dev/fd/{} out=/dev/fd/{}; {}", input.get(), output.get(), script));
        command.descriptors = {output.get(), input.get()};
        return scene.run(command);
    };
    CHECK(run_with("cat $in > $out").exit_code == 0);
    CHECK_THAT(run_with("echo x > $in").err, mentions("Permission denied"));
    CHECK_THAT(run_with("cat $out").err, mentions("Permission denied"));
    CHECK_THAT(run_with(fmt::format("cat <&{}", stray.get())).err, mentions("Bad file descriptor"));
    CHECK(base::read_file(scene.home / "input", 100) == "given");
    CHECK(base::read_file(scene.home / "output", 100) == "given");
    CHECK(scene.run("ls /proc/$$/fd; true").out == "0\n1\n2\n");

    const base::Fd directory = base::open_file(scene.home.path(), O_RDONLY);
    Command command = scene.shell("touch ran");
    command.descriptors = {directory.get()};
    CHECK_THROWS_WITH(scene.run(command), mentions("is a directory"));
    CHECK(base::file_type(scene.workspace + "/ran") == base::FileType::missing);
}

TEST_CASE("a descriptor on a protected file gains nothing from the workspace around it") {
    const Scene scene;
    const base::Fd input = base::open_file(scene.workspace + "/.git/config", O_RDONLY);
    const base::Fd output = base::open_file(scene.workspace + "/vault/key", O_WRONLY | O_APPEND);
    Command command =
        scene.shell(fmt::format("cat /dev/fd/{0} - <&{0}; echo x > /dev/fd/{0}; cat /dev/fd/{1}; echo ! >> /dev/fd/{1}",
                                input.get(), output.get()));
    command.descriptors = {input.get(), output.get()};
    CHECK(scene.run(command).out == "originaloriginal");
    CHECK(base::read_file(scene.workspace + "/.git/config", 100) == "original");
    CHECK(base::read_file(scene.workspace + "/vault/key", 100) == "secret!\n");
}

TEST_CASE("ordinary work is not in the way") {
    const auto [script, expected] = GENERATE(table<std::string, std::string>({
        {"mkdir a b; echo x > a/f; ln a/f b/g; mv a b; cat b/a/f", "x\n"},
        {"echo x > /dev/null; head -c 3 /dev/urandom | wc -c; echo y > /dev/shm/f; cat /dev/shm/f", "3\ny\n"},
        {"cat <(echo a) > /dev/stdout; echo b | cat /dev/stdin", "a\nb\n"},
        {"yes | head -1; echo ${PIPESTATUS[0]}", "y\n141\n"},
        {"(sleep 0 &); kill -TERM 1; echo alive", "alive\n"},
        {python("print(os.ttyname(os.openpty()[1]))"), "/dev/pts/0\n"},
        {python("s = socket.create_server(('127.0.0.1', 0)); socket.create_connection(s.getsockname()); print(1)"),
         "1\n"},
        {python("s = socket.socket(socket.AF_UNIX); s.bind('/tmp/s'); s.listen()\n"
                "socket.socket(socket.AF_UNIX).connect('/tmp/s'); print(socket.if_nameindex()[0][1])"),
         "lo\n"},
        {python("child = os.fork() or os.execlp('sleep', 'sleep', '9')\n"
                "print(ctypes.CDLL(None).ptrace(16, child, 0, 0))"),
         "0\n"},
    }));
    const Result result = Scene{}.run(script);
    CAPTURE(script, result.err);
    CHECK(result.out == expected);
}

TEST_CASE("nothing runs in a sandbox that falls short") {
    Scene scene;
    CHECK_THROWS_WITH(run(scene.spec, scene.shell("touch ran"), "other"), mentions("no backend 'other'"));

    scene.home.write("private-tmp/clash", "a file where a mount point has to be");
    scene.spec.paths.push_back({"/tmp/clash", Access::read, scene.home / "tools"});
    CHECK_THROWS_WITH(scene.run("touch ran"), mentions("cannot mount /tmp/clash"));

    scene.spec.paths.pop_back();
    scene.spec.required_guarantees = {"network", "resources"};
    CHECK_THROWS_WITH(scene.run("touch ran"), mentions("'resources'"));
    CHECK(base::file_type(scene.workspace + "/ran") == base::FileType::missing);
}

}  // namespace
}  // namespace stockade::executor
