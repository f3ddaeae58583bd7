#pragma once

// g++ 12.2 miscompiles `co_await` in a condition (GCC bug 106188) and braced temporaries in its operand (bug 99576),
// so the proxy's coroutines name such values first.

#include <chrono>
#include <string>
#include <utility>

#include <boost/asio/awaitable.hpp>

namespace stockade::executor::proxy {

/// Starts when it is awaited. A failure is an exception, and so is being cancelled.
template <typename T = void>
using Task = boost::asio::awaitable<T>;

/// Runs two at once, until both are done or one fails.
Task<> both(Task<> first, Task<> second);

/// Runs two at once, and cancels the other when one is done or fails.
Task<> either(Task<> first, Task<> second);

Task<> pause(std::chrono::milliseconds time);
Task<> wait_until_cancelled();

/// Fails with "`what` timed out" if it takes longer.
Task<> within(std::chrono::seconds time, std::string what, Task<> task);

}  // namespace stockade::executor::proxy
