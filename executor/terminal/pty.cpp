#include "executor/terminal/pty.hpp"

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>

#include "base/error.hpp"
#include "base/file.hpp"
#include "executor/parcel.hpp"

namespace stockade::executor {

void take_own_terminal(std::span<const int> descriptors) {
    using base::checked;
    if (descriptors.empty()) return;
    PtySettings settings;
    checked(::recv(descriptors.front(), &settings, sizeof settings, MSG_WAITALL), "read", "the terminal's settings");

    // Either may take the number of a stream that the caller has closed, but neither stays open.
    const base::Fd master = base::open_file("/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK);
    checked(::unlockpt(master.get()), "unlock", "a pty");
    const auto open_slave = [&](int flags) {
        const int slave = ::ioctl(master.get(), TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC | flags);
        return base::Fd{checked(slave, "open", "a pty")};
    };
    const base::Fd slave = open_slave(0);
    if (settings.has_modes) checked(::tcsetattr(slave.get(), TCSANOW, &settings.modes), "set up", "a pty");
    checked(::ioctl(slave.get(), TIOCSWINSZ, &settings.size), "size", "a pty");
    checked(::ioctl(slave.get(), TIOCSCTTY, 0), "take control of", "a pty");

    send_parcel(descriptors.front(), std::array{master.get(), open_slave(O_NONBLOCK).get()});
    for (const int fd : descriptors) checked(::dup2(slave.get(), fd), "pass on", "a pty");
}

}  // namespace stockade::executor
