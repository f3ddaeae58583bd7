#pragma once

#include <vector>

#include "base/fd.hpp"

namespace stockade::executor {

/// Two connected descriptors that close on exec. Both are above 2, even if the caller has closed a standard stream.
struct FdPair {
    base::Fd ours, theirs;
};

FdPair make_socket_pair();

/// `ours` reads, and does not block.
FdPair make_output_pipe();

/// Closes every descriptor of this process but those in `kept`, where -1 stands for none.
void close_all_but(std::vector<int> kept);

}  // namespace stockade::executor
