#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/fd.hpp"

namespace stockade::executor {

/// Sends up to 8 descriptors over a unix socket, with one byte that says what they are. A peer that has gone is not an
/// error here.
void send_parcel(int socket, std::span<const int> descriptors, unsigned char label = 0);

struct Parcel {
    bool arrived = false;  ///< False once the peer has gone.
    unsigned char label = 0;
    std::vector<base::Fd> descriptors;  ///< They close on exec.
};

/// Blocks.
Parcel receive_parcel(int socket);

}  // namespace stockade::executor
