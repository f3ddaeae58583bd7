#include "executor/oci/handover.hpp"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/file.hpp"
#include "executor/descriptors.hpp"
#include "executor/limits/usage.hpp"
#include "executor/parcel.hpp"
#include "executor/spawn.hpp"

namespace stockade::executor::oci {
namespace {

/// gVisor starts every file that it is given at 0, and makes it non-blocking, so both are sent along.
struct Position {
    off_t offset = -1;
    int flags = 0;
};

void send_one(const Channel& door, int fd, int original) {
    const Position position{::lseek(original, 0, SEEK_CUR), ::fcntl(original, F_GETFL)};
    door.send({.kind = Message::Kind::handovers, .text = to_bytes(position)});
    send_parcel(door.fd(), std::array{fd});
}

Message expect_message(const Channel& door) {
    std::optional<Message> message = door.receive();
    if (!message) throw base::Error{"its launcher has gone"};
    return std::move(*message);
}

int receive_one(const Channel& door) {
    const auto position = from_bytes<Position>(expect_message(door).text);
    Parcel parcel = receive_parcel(door.fd());
    if (parcel.descriptors.empty()) throw base::Error{"a descriptor could not be passed in"};
    const int fd = parcel.descriptors.front().release();
    if (position.offset > 0 && ::lseek(fd, 0, SEEK_CUR) == 0) ::lseek(fd, position.offset, SEEK_SET);
    if (::fcntl(fd, F_GETFL) != position.flags) ::fcntl(fd, F_SETFL, position.flags);
    return fd;
}

}  // namespace

void fill_closed_streams() {
    for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
        if (::fcntl(fd, F_GETFD) < 0) base::checked(::open("/dev/null", O_RDWR), "open", "/dev/null");
    }
}

void let_gvisor_reopen(int fd) {
    struct statfs filesystem {};
    if (::fstatfs(fd, &filesystem) == 0 && filesystem.f_type == PIPEFS_MAGIC) ::fchmod(fd, 0666);
}

std::string own_program() {
    if (std::optional<std::string> path = find_own_program()) return std::move(*path);
    throw base::Error{"this program's file was deleted or replaced; start it again"};
}

void hand_over(const Channel& door, const Plan& plan, const Channel& caller, std::span<const int> descriptors) {
    Plan for_guest = plan;
    for_guest.runtime_environment.clear();  // It is for the runtime alone.
    for_guest.identity.umask = ::umask(0);
    ::umask(for_guest.identity.umask);
    door.send({.kind = Message::Kind::plan, .text = encode(for_guest)});
    const std::vector<int> originals = inherited_descriptors(plan);
    for (std::size_t index = 0; index < originals.size(); ++index) send_one(door, descriptors[index], originals[index]);
    send_one(door, caller.fd(), caller.fd());
}

Welcome knock(Channel door, std::span<const int> evidence) {
    send_parcel(door.fd(), evidence);
    Plan plan = decode_plan(expect_message(door).text);
    std::vector<int> numbers = inherited_descriptors(plan);
    numbers.push_back(std::ranges::max(numbers) + 1);
    std::vector<Handover> handovers;
    handovers.reserve(numbers.size());
    for (const int number : numbers) handovers.push_back({receive_one(door), number});
    door = Channel{base::Fd{}};
    renumber_and_close_the_rest(handovers);
    return {std::move(plan), Channel{base::Fd{numbers.back()}}};
}

}  // namespace stockade::executor::oci
