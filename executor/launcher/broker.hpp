#pragma once

#include <span>

#include "executor/openings.hpp"

namespace stockade::executor {

/// Answers one of the calls that Landlock cannot judge, and that the seccomp filter has sent to `listener`.
/// A file's mode, owner or times change only in a tree that is open for writing. This process makes the change itself,
/// on the file that it has checked, since the caller could still swap the path. A call that names a process goes on
/// only if that is a descendant.
void broker_one_call(int listener, std::span<const Opening> openings);

}  // namespace stockade::executor
