#pragma once

#include <optional>
#include <span>
#include <vector>

#include "executor/channel.hpp"
#include "executor/plan.hpp"

// A runtime starts this program as the guest: its sandbox's first process. No runtime passes on all the descriptors
// that a command may need, so the guest knocks on a socket, the door, and the launcher sends them. From then on the
// guest speaks with the caller as any first process does.
namespace stockade::executor::oci {

/// The guest's argv is one of these, after its name. In gVisor the door is its stdin.
inline constexpr const char* gvisor_guest_flag = "--gvisor-guest";
inline constexpr const char* container_guest_flag = "--container-guest";

/// Inside the sandbox.
inline constexpr const char* guest_folder = "/dev/stockade";
inline constexpr const char* guest_program = "/dev/stockade/init";
inline constexpr const char* door_name = "door";

/// Comes first in a launcher, or one of its own descriptors could take a stream's number and be handed over.
void fill_closed_streams();

/// gVisor takes the host's pipes for a stranger's, and would refuse `>/dev/stderr`. Only through its holder's /proc can
/// an unnamed pipe be opened at all, so this gives nobody else anything.
void let_gvisor_reopen(int fd);

/// `find_own_program`, but it throws.
std::string own_program();

/// The launcher's side, once the guest has knocked. `descriptors` are what `inherited_descriptors(plan)` become.
void hand_over(const Channel& door, const Plan& plan, const Channel& caller, std::span<const int> descriptors);

struct Welcome {
    Plan plan;
    Channel caller;
};

/// The guest's side: knocks with `evidence`, and then has just the plan's descriptors and the caller's channel open.
Welcome knock(Channel door, std::span<const int> evidence);

}  // namespace stockade::executor::oci
