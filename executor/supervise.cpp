#include "executor/supervise.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <vector>

#include "base/error.hpp"

namespace stockade::executor {
namespace {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

constexpr milliseconds grace{1000};
constexpr milliseconds forever = milliseconds::max();

class Deadline {
public:
    explicit Deadline(std::optional<milliseconds> timeout) : allowed_{timeout.value_or(forever)} {}

    [[nodiscard]] bool passed() const { return passed_; }

    /// As poll(2) takes it.
    [[nodiscard]] int time_left() const {
        if (allowed_ == forever) return -1;
        return static_cast<int>(std::clamp<milliseconds::rep>((allowed_ - elapsed()).count(), 0, INT_MAX));
    }

    void enforce(const Sandbox& sandbox) {
        if (time_left() != 0) return;
        if (std::exchange(passed_, true)) {
            sandbox.signal_all(SIGKILL);
            allowed_ = forever;
        } else {
            sandbox.signal_all(SIGTERM);
            sandbox.signal_all(SIGCONT);
            allowed_ = elapsed() + grace;
        }
    }

private:
    [[nodiscard]] milliseconds elapsed() const { return std::chrono::floor<milliseconds>(Clock::now() - start_); }

    Clock::time_point start_ = Clock::now();
    milliseconds allowed_;
    bool passed_ = false;
};

}  // namespace

Ending supervise(Sandbox& sandbox, std::span<Output> outputs, SignalRelay* signals,
                 std::optional<milliseconds> timeout) {
    enum Slot { events, relayed_signals, first_output };
    Deadline deadline{timeout};
    std::vector<pollfd> awaited;
    for (;;) {
        awaited = {{sandbox.fd(), POLLIN}, {signals != nullptr ? signals->fd() : -1, POLLIN}};
        for (const Output& output : outputs) awaited.push_back(output.awaited());
        if (::poll(awaited.data(), awaited.size(), deadline.time_left()) < 0 && errno != EINTR) {
            base::throw_errno("wait for", "the sandbox");
        }

        for (std::size_t index = 0; index < outputs.size(); ++index) {
            if (awaited[first_output + index].revents != 0) outputs[index].advance();
        }
        if (signals != nullptr && awaited[relayed_signals].revents != 0) signals->forward(sandbox);
        if (awaited[events].revents != 0) {
            const Message event = sandbox.next_event();
            if (event.kind == Message::Kind::ended)
                return {event.number, deadline.passed(), from_bytes<Usage>(event.text)};
            if (signals != nullptr && !deadline.passed()) signals->follow_stop(sandbox);
        }
        deadline.enforce(sandbox);
    }
}

}  // namespace stockade::executor
