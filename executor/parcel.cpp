#include "executor/parcel.hpp"

#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "base/error.hpp"

namespace stockade::executor {
namespace {

constexpr std::size_t most_descriptors = 8;

struct alignas(cmsghdr) Control {
    std::array<char, CMSG_SPACE(most_descriptors * sizeof(int))> bytes{};
};

}  // namespace

void send_parcel(int socket, std::span<const int> descriptors, unsigned char label) {
    if (descriptors.size() > most_descriptors) throw base::Error{"too many descriptors for one message"};
    iovec data{&label, 1};
    Control control;
    msghdr message{.msg_iov = &data, .msg_iovlen = 1};
    if (!descriptors.empty()) {
        message.msg_control = &control;
        message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
        cmsghdr* header = CMSG_FIRSTHDR(&message);
        header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
        header->cmsg_level = SOL_SOCKET;
        header->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
    }
    while (::sendmsg(socket, &message, MSG_NOSIGNAL) < 0 && errno != EPIPE && errno != ECONNRESET) {
        if (errno != EINTR) base::throw_errno("send", "descriptors");
    }
}

Parcel receive_parcel(int socket) {
    Parcel parcel;
    iovec data{&parcel.label, 1};
    Control control;
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
    ssize_t count = 0;
    while ((count = ::recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) < 0 && errno != ECONNRESET) {
        if (errno != EINTR) base::throw_errno("receive", "descriptors");
    }
    parcel.arrived = count > 0;
    if (const cmsghdr* header = parcel.arrived ? CMSG_FIRSTHDR(&message) : nullptr) {
        for (std::size_t offset = 0; CMSG_LEN(offset) < header->cmsg_len; offset += sizeof(int)) {
            int fd = -1;
            std::memcpy(&fd, CMSG_DATA(header) + offset, sizeof fd);
            parcel.descriptors.emplace_back(fd);
        }
    }
    if ((message.msg_flags & MSG_CTRUNC) != 0) throw base::Error{"cannot receive descriptors: too many are open"};
    return parcel;
}

}  // namespace stockade::executor
