#include "executor/proxy/task.hpp"

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "base/error.hpp"

namespace stockade::executor::proxy {
namespace {

namespace asio = boost::asio;

/// Tells a parallel group whether the end of one task cancels the other.
struct Until {
    bool both_are_done;

    asio::cancellation_type operator()(const std::exception_ptr& failure) const {
        return both_are_done && !failure ? asio::cancellation_type::none : asio::cancellation_type::terminal;
    }
};

Task<> run_pair(Task<> first, Task<> second, bool until_both_are_done) {
    const auto executor = co_await asio::this_coro::executor;
    const Until until{until_both_are_done};
    auto group = asio::experimental::make_parallel_group(asio::co_spawn(executor, std::move(first), asio::deferred),
                                                         asio::co_spawn(executor, std::move(second), asio::deferred));
    const auto outcome = co_await group.async_wait(until, asio::use_awaitable);
    const std::array failures{std::get<1>(outcome), std::get<2>(outcome)};
    for (const std::size_t index : std::get<0>(outcome)) {
        if (failures[index]) std::rethrow_exception(failures[index]);
        if (!until_both_are_done) break;
    }
}

Task<> wait_until(std::chrono::steady_clock::time_point time) {
    const auto executor = co_await asio::this_coro::executor;
    asio::steady_timer timer{executor, time};
    co_await timer.async_wait(asio::use_awaitable);
}

Task<> fail_after(std::chrono::seconds time, std::string what) {
    co_await pause(time);
    throw base::Error{what + " timed out"};
}

}  // namespace

Task<> both(Task<> first, Task<> second) {
    return run_pair(std::move(first), std::move(second), true);
}

Task<> either(Task<> first, Task<> second) {
    return run_pair(std::move(first), std::move(second), false);
}

Task<> pause(std::chrono::milliseconds time) {
    return wait_until(std::chrono::steady_clock::now() + time);
}

Task<> wait_until_cancelled() {
    return wait_until(std::chrono::steady_clock::time_point::max());
}

Task<> within(std::chrono::seconds time, std::string what, Task<> task) {
    return either(std::move(task), fail_after(time, std::move(what)));
}

}  // namespace stockade::executor::proxy
