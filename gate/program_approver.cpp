#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "gate/approvers.hpp"
#include "gate/json.hpp"

namespace stockade::gate {
namespace {

/// A file in memory and not a pipe, so that a program which never reads it can neither block us nor break the write.
base::Fd request_file(const Request& request) {
    constexpr std::string_view name = "the approver's request";
    base::Fd file{base::checked(::memfd_create("request", MFD_CLOEXEC), "create", name)};
    base::write_all(file.get(), json_line(to_json(request)), name);
    base::checked(::lseek(file.get(), 0, SEEK_SET), "rewind", name);
    return file;
}

pid_t start_program(std::string program, int input) {
    const std::array<char*, 2> argv{program.data(), nullptr};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    pid_t child = 0;
    int failure = ::posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    if (failure == 0) failure = ::posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (failure == 0) failure = ::posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    errno = failure;
    if (failure != 0) base::throw_errno("start the approver", program);
    return child;
}

}  // namespace

Answer ask_program(const Request& request, const std::string& program) {
    const pid_t child = start_program(program, request_file(request).get());
    int status = 0;
    while (::waitpid(child, &status, 0) < 0) {
        if (errno != EINTR) base::throw_errno("wait for the approver", program);
    }
    if (!WIFEXITED(status)) {
        throw base::Error{fmt::format("the approver {} was killed by signal {}", program, WTERMSIG(status))};
    }
    return WEXITSTATUS(status) == 0 ? Answer::once : Answer::no;
}

}  // namespace stockade::gate
