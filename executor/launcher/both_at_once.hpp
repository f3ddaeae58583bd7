#pragma once

#include <functional>
#include <latch>

namespace stockade::executor {

/// Does `own` in this thread and `other` in a second one, on another processor if there is one. Throws what either
/// threw. By then the second thread has left the kernel's tables too, so nothing that it was allowed outlives the call.
void do_both_at_once(const std::function<void()>& own, const std::function<void()>& other);

/// For one of the two to wait for the other, which is likely to be about done.
void await_briskly(const std::latch& latch);

}  // namespace stockade::executor
