#include "executor/launcher/both_at_once.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <exception>
#include <thread>
#include <tuple>

#include "executor/processors.hpp"

namespace stockade::executor {
namespace {

/// Waking a processor that has gone idle can take half as long as this.
constexpr std::chrono::microseconds time_to_poll{300};

std::exception_ptr failure_of(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception&) {
        return std::current_exception();
    }
    return nullptr;
}

}  // namespace

void do_both_at_once(const std::function<void()>& own, const std::function<void()>& other) {
    pid_t id = 0;
    std::exception_ptr other_failure;
    Milestone done;
    std::thread second{[&] {
        id = ::gettid();
        other_failure = failure_of([&] { done.reach_by(other); });
    }};
    if (const std::optional<Processors> processors = Processors::current()) {
        ::pthread_setaffinity_np(second.native_handle(), sizeof processors->others, &processors->others);
    }
    const std::exception_ptr own_failure = failure_of(own);
    std::ignore = done.await();
    // A join would return before the thread has let go of its namespaces, which /proc shows.
    while (::tgkill(::getpid(), id, 0) == 0) ::sched_yield();
    second.join();
    if (own_failure) std::rethrow_exception(own_failure);
    if (other_failure) std::rethrow_exception(other_failure);
}

void Milestone::reach_by(const std::function<void()>& work) {
    const std::exception_ptr failure = failure_of(work);
    is_reached_ = !failure;
    passed_.count_down();
    if (failure) std::rethrow_exception(failure);
}

bool Milestone::await() const {
    const auto end = std::chrono::steady_clock::now() + time_to_poll;
    while (!passed_.try_wait() && std::chrono::steady_clock::now() < end) ::sched_yield();
    passed_.wait();
    return is_reached_;
}

}  // namespace stockade::executor
