#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace stockade::engine {

/// An error that a program printed. It is only a lead: the program may be wrong, or lying.
struct Complaint {
    enum class Cause { missing, read_only, forbidden, no_network, refused_port, no_system_call };
    enum class Intent { unclear, read, write, remove };

    Cause cause = Cause::missing;
    Intent intent = Intent::unclear;
    std::vector<std::string> subjects;  ///< What may be the path, HOST[:PORT] or port that it is about.
};

/// The errors in the end of a program's output that a sandbox can cause, the last first.
std::vector<Complaint> find_complaints(std::string_view output);

}  // namespace stockade::engine
