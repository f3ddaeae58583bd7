#include "executor/spawn.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <string>
#include <utility>
#include <vector>

#include <boost/asio/io_context.hpp>
#include <boost/process/v2/posix/vfork_launcher.hpp>
#include <boost/process/v2/process.hpp>

#include "base/error.hpp"
#include "base/file.hpp"
#include "executor/channel.hpp"
#include "executor/descriptor_limit.hpp"
#include "executor/processors.hpp"
#include "executor/signals_blocked.hpp"

namespace stockade::executor {
namespace {

namespace process = boost::process::v2;
using boost::system::error_code;
using Launcher = process::posix::vfork_launcher;

/// A Boost.Process initializer. Its own `bind_fd` crashes when optimised, in Boost 1.81.
struct HandOver {
    std::vector<Handover> handovers;

    error_code on_setup(Launcher& launcher, const process::filesystem::path&, const char* const*&) const {
        for (const Handover& handover : handovers) launcher.fd_whitelist.push_back(handover.to);
        return {};
    }

    error_code on_exec_setup(Launcher&, const process::filesystem::path&, const char* const*&) const {
        // Or the launcher would wait for the screening.
        if (const std::optional<Processors> processors = Processors::current()) processors->move_once(0);
        for (const auto [from, to] : handovers) {
            const int result = from == to ? ::fcntl(to, F_SETFD, 0) : ::dup2(from, to);
            if (result < 0) return {errno, boost::system::system_category()};
        }
        restore_descriptor_limit();
        return {};
    }

    /// Boost would call exit(), and so run the caller's destructors in the memory that vfork shares.
    static void on_exec_error(Launcher&, const process::filesystem::path&, const char* const*&, const error_code&) {
        ::_exit(EXIT_FAILURE);
    }
};

}  // namespace

pid_t spawn_launcher(int channel, std::span<const Handover> handovers, const char* role) {
    HandOver initializer{{handovers.begin(), handovers.end()}};
    initializer.handovers.push_back({channel, channel});
    const std::vector<std::string> arguments{role, std::to_string(channel)};
    const std::array<const char*, 1> no_environment{};

    boost::asio::io_context context;
    Launcher launcher;
    launcher.env = no_environment.data();
    error_code error;
    const AllSignalsBlocked blocked;
    auto child = launcher(context.get_executor(), error, "/proc/self/exe", arguments, initializer);
    if (error) {
        if (launcher.pid > 0) ::waitpid(launcher.pid, nullptr, 0);
        throw base::Error{"cannot start the sandbox's launcher, /proc/self/exe: " + error.message()};
    }
    child.detach();
    return launcher.pid;
}

std::optional<std::string> find_own_program() {
    std::optional<std::string> path = base::read_link("/proc/self/exe");
    return path && base::file_type(*path) == base::FileType::regular ? path : std::nullopt;
}

}  // namespace stockade::executor
