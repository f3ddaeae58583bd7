#pragma once

#include <sys/types.h>

// The processes below this one, which is a subreaper and leads its own session. They are found in /proc.
namespace stockade::executor {

/// Takes a thread's id too.
bool is_descendant(pid_t process);

/// Whether the process group holds a descendant, and so no outsider.
bool is_group_of_descendants(pid_t group);

/// Returns false if there is one that this process may not signal.
bool signal_descendants(int signal);

}  // namespace stockade::executor
