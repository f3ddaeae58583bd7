#include "executor/launcher/both_at_once.hpp"

#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <csignal>
#include <exception>
#include <thread>

#include "executor/processors.hpp"

namespace stockade::executor {
namespace {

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
    std::thread second{[&] {
        id = ::gettid();
        other_failure = failure_of(other);
    }};
    if (const std::optional<Processors> processors = Processors::current()) {
        ::pthread_setaffinity_np(second.native_handle(), sizeof processors->others, &processors->others);
    }
    const std::exception_ptr own_failure = failure_of(own);
    second.join();
    // A join returns before the thread has let go of its namespaces, which /proc would show.
    while (::tgkill(::getpid(), id, 0) == 0) ::sched_yield();
    if (own_failure) std::rethrow_exception(own_failure);
    if (other_failure) std::rethrow_exception(other_failure);
}

}  // namespace stockade::executor
