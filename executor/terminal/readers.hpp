#pragma once

// Whether anyone wants input from a pty. `slave` does not block, and is not this process's controlling terminal.
namespace stockade::executor {

/// Whether a process is blocked in read(2).
bool has_blocked_reader(int slave);

/// Whether a descendant of this process is waiting for it in select(2), poll(2) or epoll. Reads all of /proc.
bool has_polling_reader(int slave);

}  // namespace stockade::executor
