#pragma once

#include <memory>
#include <vector>

#include "executor/network.hpp"
#include "executor/plan.hpp"

namespace stockade::executor::proxy {

/// The network of one sandbox, for as long as that lives, served by a thread of this process.
class Proxy {
public:
    /// Throws if `network` is not a proper one, or if a published port is taken.
    explicit Proxy(const Network& network);
    Proxy(const Proxy&) = delete;
    Proxy& operator=(const Proxy&) = delete;
    ~Proxy();

    /// The variables that make a command use it.
    [[nodiscard]] const base::Environment& environment() const;

    /// Adds those, its ports and its files.
    void add_to(Plan& plan) const;

    /// Once, with the sandbox's channel, as soon as the plan has been sent. Does not wait for the sandbox.
    void start(int channel);

    /// Once the sandbox has ended: allows a moment to deliver what it sent last, and then closes every connection.
    /// Gives what `take_refusals` would.
    std::vector<Refusal> finish();

    /// The first 100 different ones since the last call.
    std::vector<Refusal> take_refusals();

private:
    class Server;
    std::unique_ptr<Server> server_;
};

}  // namespace stockade::executor::proxy
