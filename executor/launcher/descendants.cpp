#include "executor/launcher/descendants.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/text.hpp"

namespace stockade::executor {
namespace {

/// 0 if it has gone.
pid_t parent_of(pid_t process) {
    const std::string line = base::peek_file(fmt::format("/proc/{}/stat", process), 256).value_or("");
    // "PID (NAME) STATE PARENT ...", where the process chooses its name.
    const std::size_t name_end = line.rfind(')');
    return name_end == std::string::npos || name_end + 4 > line.size() ? 0 : std::atoi(&line[name_end + 4]);
}

std::vector<pid_t> all_processes() {
    std::vector<pid_t> processes;
    for (const std::string& name : base::list_directory("/proc")) {
        if (base::is_number(name)) processes.push_back(std::atoi(name.c_str()));
    }
    return processes;
}

}  // namespace

bool is_descendant(pid_t process) {
    const pid_t self = ::getpid();
    for (pid_t ancestor = parent_of(process); ancestor > 0; ancestor = parent_of(ancestor)) {
        if (ancestor == self) return true;
    }
    return false;
}

bool is_group_of_descendants(pid_t group) {
    const auto is_member = [group](pid_t process) { return ::getpgid(process) == group && is_descendant(process); };
    return group != ::getpgrp() && (is_member(group) || std::ranges::any_of(all_processes(), is_member));
}

bool signal_descendants(int signal) {
    bool reached_all = true;
    for (const pid_t process : all_processes()) {
        if (!is_descendant(process)) continue;
        // No fork can outrun a signal to its whole group.
        const pid_t group = ::getpgid(process);
        if (signal == SIGKILL && group > 1 && group != ::getpgrp()) ::kill(-group, signal);
        if (::kill(process, signal) < 0 && errno == EPERM) reached_all = false;
    }
    return reached_all;
}

}  // namespace stockade::executor
