#pragma once

#include <functional>
#include <latch>

namespace stockade::executor {

/// Does `own` in this thread and `other` in a second one, on another processor if there is one. Throws what either
/// threw. By then the second thread has left the kernel's tables too, so nothing that it was allowed outlives the call.
void do_both_at_once(const std::function<void()>& own, const std::function<void()>& other);

/// A point in the work of one of the two that the other waits for, probably not for long.
class Milestone {
public:
    /// Does `work`, and ends the wait even if that throws.
    void reach_by(const std::function<void()>& work);

    /// Returns false if the work threw.
    [[nodiscard]] bool await() const;

private:
    std::latch passed_{1};
    bool is_reached_ = false;
};

}  // namespace stockade::executor
