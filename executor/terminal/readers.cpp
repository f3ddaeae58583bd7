#include "executor/terminal/readers.hpp"

#include <poll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include <fmt/core.h>

#include "base/file.hpp"
#include "base/text.hpp"
#include "executor/limits/process_tree.hpp"

namespace stockade::executor {
namespace {

#ifdef SYS_poll
constexpr std::array select_calls{SYS_pselect6, SYS_select};
constexpr std::array poll_calls{SYS_ppoll, SYS_poll};
constexpr std::array epoll_calls{SYS_epoll_pwait, SYS_epoll_pwait2, SYS_epoll_wait};
#else
constexpr std::array select_calls{SYS_pselect6};
constexpr std::array poll_calls{SYS_ppoll};
constexpr std::array epoll_calls{SYS_epoll_pwait, SYS_epoll_pwait2};
#endif

constexpr std::uint64_t most_descriptors = FD_SETSIZE;

/// What cannot be read stays zero.
void copy_from(pid_t process, std::uint64_t address, void* to, std::size_t size) {
    const iovec here{to, size};
    const iovec there{reinterpret_cast<void*>(address), size};  // NOLINT(performance-no-int-to-ptr)
    ::process_vm_readv(process, &here, 1, &there, 1, 0);
}

std::vector<int> selected(pid_t process, std::uint64_t count, std::uint64_t address) {
    count = std::min(count, most_descriptors);
    fd_set set{};
    copy_from(process, address, &set, (count + NFDBITS - 1) / NFDBITS * sizeof(fd_mask));
    std::vector<int> descriptors;
    for (int fd = 0; fd < static_cast<int>(count); ++fd) {
        if (FD_ISSET(fd, &set)) descriptors.push_back(fd);
    }
    return descriptors;
}

std::vector<int> polled(pid_t process, std::uint64_t address, std::uint64_t count) {
    std::vector<pollfd> entries(std::min(count, most_descriptors));
    copy_from(process, address, entries.data(), entries.size() * sizeof(pollfd));
    std::vector<int> descriptors;
    for (const pollfd& entry : entries) {
        if ((entry.events & POLLIN) != 0) descriptors.push_back(entry.fd);
    }
    return descriptors;
}

std::vector<int> registered(pid_t process, std::uint64_t epoll) {
    const std::string entries = read_kernel_file(fmt::format("/proc/{}/fdinfo/{}", process, epoll)).value_or("");
    std::vector<int> descriptors;
    for (const std::string_view line : base::split(entries, "\n")) {  // tfd: 0 events: 19 ...
        const std::vector<std::string_view> words = base::split(line, " ");
        if (words.size() < 4 || words[0] != "tfd:" || (leading_number(words[3], 16) & POLLIN) == 0) continue;
        descriptors.push_back(static_cast<int>(leading_number(words[1])));
    }
    return descriptors;
}

/// The descriptors from which a thread is waiting for input.
std::vector<int> awaited_by(pid_t process, const std::string& thread) {
    const std::string call = read_kernel_file(fmt::format("/proc/{}/task/{}/syscall", process, thread)).value_or("");
    const std::vector<std::string_view> words = base::split(call, " ");  // 7 0x7ffd1c 0x1 ...
    if (words.size() < 3 || !base::is_number(words[0])) return {};
    const auto is_among = [&](const auto& calls) {
        return std::ranges::find(calls, static_cast<int>(leading_number(words[0]))) != calls.end();
    };
    const std::uint64_t first = leading_number(words[1].substr(2), 16);
    const std::uint64_t second = leading_number(words[2].substr(2), 16);
    if (is_among(select_calls)) return selected(process, first, second);
    if (is_among(poll_calls)) return polled(process, first, second);
    return is_among(epoll_calls) ? registered(process, first) : std::vector<int>{};
}

bool is_open_on(pid_t process, int fd, const struct stat& pty) {
    const dev_t dev_tty = makedev(5, 0);
    struct stat file {};
    return ::stat(fmt::format("/proc/{}/fd/{}", process, fd).c_str(), &file) == 0 && S_ISCHR(file.st_mode) &&
           (file.st_rdev == dev_tty || (file.st_dev == pty.st_dev && file.st_ino == pty.st_ino));
}

}  // namespace

bool has_blocked_reader(int slave) {
    // A reader holds the line discipline's lock while it waits, and even a read of nothing has to take that.
    char nothing = 0;
    return ::read(slave, &nothing, 0) < 0 && errno == EAGAIN;
}

bool has_polling_reader(int slave) {
    struct stat pty {};
    if (::fstat(slave, &pty) < 0) return false;
    for (const Process& process : process_tree("/proc", ::getpid())) {
        if (!process.is_in_foreground || process.pid == ::getpid()) continue;
        for (const std::string& thread : base::list_directory(fmt::format("/proc/{}/task", process.pid))) {
            const auto is_the_pty = [&](int fd) { return is_open_on(process.pid, fd, pty); };
            if (std::ranges::any_of(awaited_by(process.pid, thread), is_the_pty)) return true;
        }
    }
    return false;
}

}  // namespace stockade::executor
