#pragma once

namespace stockade::executor {

/// Moves this single-threaded process into new namespaces of every kind, with the ids that it had, private mounts and
/// a working loopback. Its next child is PID 1. An error says how to get user namespaces.
void enter_namespaces();

}  // namespace stockade::executor
