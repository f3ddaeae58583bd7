#include "executor/supervise.hpp"

#include <algorithm>
#include <cerrno>
#include <climits>
#include <vector>

#include "base/error.hpp"
#include "executor/terminal/terminal.hpp"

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

int poll_timeout(const Deadline& deadline, const Terminal* terminal) {
    const int left = deadline.time_left();
    if (terminal == nullptr) return left;
    const auto patience = static_cast<int>(terminal->patience().count());
    return left < 0 ? patience : std::min(left, patience);
}

}  // namespace

Ending supervise(Sandbox& sandbox, std::span<Output> outputs, Terminal* terminal, SignalRelay* signals,
                 std::optional<milliseconds> timeout) {
    enum Slot { events, relayed_signals, first_output };
    Deadline deadline{timeout};
    std::vector<pollfd> awaited;
    if (terminal != nullptr) terminal->connect();
    for (;;) {
        awaited = {{sandbox.fd(), POLLIN}, {signals != nullptr ? signals->fd() : -1, POLLIN}};
        for (const Output& output : outputs) awaited.push_back(output.awaited());
        if (terminal != nullptr) std::ranges::copy(terminal->awaited(), std::back_inserter(awaited));
        if (::poll(awaited.data(), awaited.size(), poll_timeout(deadline, terminal)) < 0 && errno != EINTR) {
            base::throw_errno("wait for", "the sandbox");
        }

        for (std::size_t index = 0; index < outputs.size(); ++index) {
            if (awaited[first_output + index].revents != 0) outputs[index].advance();
        }
        if (terminal != nullptr) terminal->advance(std::span{awaited}.last(Terminal::slots));
        if (signals != nullptr && awaited[relayed_signals].revents != 0) signals->forward(sandbox, terminal);
        if (awaited[events].revents != 0) {
            const Message event = sandbox.next_event();
            if (event.kind == Message::Kind::ended) {
                if (terminal != nullptr) terminal->release();  // While no signal can end this process.
                return {event.number, deadline.passed(), from_bytes<Usage>(event.text)};
            }
            if (signals != nullptr && !deadline.passed()) signals->follow_stop(sandbox, terminal);
        }
        deadline.enforce(sandbox);
    }
}

}  // namespace stockade::executor
