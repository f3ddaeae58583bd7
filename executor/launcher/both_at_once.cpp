#include "executor/launcher/both_at_once.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <exception>
#include <span>
#include <tuple>

#include "base/error.hpp"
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

/// Not a std::thread, which can neither be told where to start nor be spared mapping a stack.
pthread_t start_elsewhere(std::function<void()>& work, std::span<char> stack,
                          const std::optional<Processors>& processors) {
    const auto start = [](void* function) -> void* {
        (*static_cast<std::function<void()>*>(function))();
        return nullptr;
    };
    pthread_attr_t attributes;
    ::pthread_attr_init(&attributes);
    ::pthread_attr_setstack(&attributes, stack.data(), stack.size());
    if (processors) ::pthread_attr_setaffinity_np(&attributes, sizeof processors->others, &processors->others);
    pthread_t thread{};
    int failure = ::pthread_create(&thread, &attributes, start, &work);
    ::pthread_attr_destroy(&attributes);
    if (failure != 0) failure = ::pthread_create(&thread, nullptr, start, &work);  // Either choice may be refused.
    errno = failure;
    if (failure != 0) base::throw_errno("start", "a second thread");
    return thread;
}

}  // namespace

void do_both_at_once(const std::function<void()>& own, const std::function<void()>& other) {
    const std::optional<Processors> processors = Processors::current();
    pid_t id = 0;
    std::exception_ptr other_failure;
    Milestone done;
    std::function<void()> second_part = [&] {
        id = ::gettid();
        if (processors) processors->release();
        other_failure = failure_of([&] { done.reach_by(other); });
    };
    alignas(16) std::array<char, 256 << 10> stack;
    const pthread_t second = start_elsewhere(second_part, stack, processors);
    const std::exception_ptr own_failure = failure_of(own);
    std::ignore = done.await();
    // A join would return before the thread has let go of its namespaces, which /proc shows.
    while (::tgkill(::getpid(), id, 0) == 0) ::sched_yield();
    ::pthread_join(second, nullptr);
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
