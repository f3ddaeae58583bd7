#include "engine/session/call_streams.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <mutex>

#include "base/error.hpp"
#include "engine/session/housekeeper.hpp"
#include "executor/descriptors.hpp"
#include "executor/output.hpp"

namespace stockade::engine {
namespace {

constexpr std::size_t pipe_read_size = 64 << 10;
constexpr int reads_to_empty_a_pipe = 16;  // Of the largest size that an ordinary user can give one.
constexpr std::chrono::microseconds quick_call{80};

/// One stream, from the end of a call to the end of the next.
class CallPipe {
public:
    explicit CallPipe(std::uint64_t limit) : limit_{limit}, clipper_{limit} {}

    [[nodiscard]] int reading_end() const { return ends_.ours.get(); }
    [[nodiscard]] int writing_end() const { return ends_.theirs.get(); }

    void begin_call() {
        // Node, for one, leaves it non-blocking, and the next program's writes would fail.
        ::fcntl(writing_end(), F_SETFL, 0);
        const std::lock_guard lock{mutex_};
        is_in_call_ = true;
    }

    /// Only spares the housekeeper a wake-up, so it can wait until the code is under way, and is left out for a stream
    /// that had no output in the last call.
    void stop_watching() {
        if (!std::exchange(has_had_output_, false)) return;
        const std::lock_guard lock{mutex_};
        if (std::exchange(is_watched_, false)) watch_.disarm();
    }

    /// Returns whether there may be more.
    bool read_some() {
        std::array<char, pipe_read_size> buffer;
        const ssize_t count = ::read(reading_end(), buffer.data(), buffer.size());
        if (count > 0) text_ += clipper_.add({buffer.data(), static_cast<std::size_t>(count)});
        return count == pipe_read_size;
    }

    /// Returns whether some was dropped.
    bool read_rest() {
        for (int reads = 0; reads < reads_to_empty_a_pipe && read_some();) ++reads;
        text_ += clipper_.rest();
        return clipper_.truncated();
    }

    std::string_view take_news() { return std::string_view{text_}.substr(std::exchange(passed_on_, text_.size())); }

    std::string end_call() {
        clipper_ = executor::Clipper{limit_};
        std::string text = std::exchange(text_, {});
        has_had_output_ = !text.empty();
        leave_call();
        return text;
    }

    void leave_call() {
        const std::lock_guard lock{mutex_};
        is_in_call_ = false;
        passed_on_ = 0;
        if (!std::exchange(is_watched_, true)) watch_.arm();
    }

private:
    bool read_between_calls() {
        const std::lock_guard lock{mutex_};
        if (!is_in_call_) read_some();
        return is_watched_ = !is_in_call_;
    }

    std::uint64_t limit_;
    executor::FdPair ends_ = executor::make_output_pipe();
    std::mutex mutex_;
    bool is_watched_ = true;
    bool is_in_call_ = false;  ///< If so, what follows is the calling thread's alone.
    bool has_had_output_ = false;
    executor::Clipper clipper_;
    std::string text_;
    std::size_t passed_on_ = 0;
    Watch watch_{reading_end(), [this] { return read_between_calls(); }};
};

int poll_timeout_for(CallStreams::Deadline deadline) {
    if (!deadline) return -1;
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(*deadline - std::chrono::steady_clock::now());
    return static_cast<int>(std::clamp<std::int64_t>(left.count(), 0, INT_MAX));
}

}  // namespace

class CallStreams::Parts {
public:
    Parts(std::uint64_t limit, const Cancellation& session) : out{limit}, err{limit}, stopping{session} {}

    void pass_on() {
        for (const Stream stream : {Stream::out, Stream::err}) {
            const std::string_view news = (stream == Stream::out ? out : err).take_news();
            if (news.empty() || !options->on_output || has_listener_failed) continue;
            try {
                options->on_output(stream, news);
            } catch (...) {
                has_listener_failed = true;
            }
        }
    }

    CallPipe out, err;
    const Cancellation& stopping;
    const CallOptions* options = nullptr;
    std::chrono::steady_clock::time_point start;
    bool has_listener_failed = false;
    bool is_cancelled = false;
};

CallStreams::CallStreams(std::uint64_t limit, const Cancellation& stopping)
    : parts_{std::make_unique<Parts>(limit, stopping)} {}

CallStreams::~CallStreams() = default;

std::vector<executor::Handover> CallStreams::handovers() const {
    return {{parts_->out.writing_end(), STDOUT_FILENO}, {parts_->err.writing_end(), STDERR_FILENO}};
}

void CallStreams::begin(const CallOptions& options) {
    parts_->options = &options;
    restart_clock();
    parts_->has_listener_failed = parts_->is_cancelled = false;
    parts_->out.begin_call();
    parts_->err.begin_call();
}

CallStreams::Wake CallStreams::await(Awaited awaited, Deadline deadline) {
    Parts& parts = *parts_;
    parts.out.stop_watching();
    parts.err.stop_watching();
    const Cancellation* cancellation = parts.options->cancellation;
    enum Slot : std::uint8_t { out, err, stopping, cancelling, first_awaited };
    std::array<pollfd, 7> polled{{{parts.out.reading_end(), POLLIN},
                                  {parts.err.reading_end(), POLLIN},
                                  {parts.is_cancelled ? -1 : parts.stopping.fd(), POLLIN},
                                  {parts.is_cancelled || cancellation == nullptr ? -1 : cancellation->fd(), POLLIN},
                                  {awaited.ending, POLLIN},
                                  {awaited.readable, POLLIN},
                                  {awaited.writable, POLLOUT}}};
    const auto is_ready = [](const pollfd& one) { return one.revents != 0; };
    for (;;) {
        parts.pass_on();
        if (parts.has_listener_failed && !std::exchange(parts.is_cancelled, true)) return Wake::cancelled;
        const bool stays_awake = awaited.is_often_quick && std::chrono::steady_clock::now() < parts.start + quick_call;
        if (stays_awake) ::sched_yield();  // The code may need this processor.
        if (::poll(polled.data(), polled.size(), stays_awake ? 0 : poll_timeout_for(deadline)) < 0) {
            if (errno == EINTR) continue;
            base::throw_errno("wait for", "the sandbox");
        }
        if (is_ready(polled[out])) parts.out.read_some();
        if (is_ready(polled[err])) parts.err.read_some();
        // These come first, or code that keeps a descriptor busy could never be stopped.
        if (is_ready(polled[stopping]) || is_ready(polled[cancelling])) {
            parts.is_cancelled = true;
            return Wake::cancelled;
        }
        if (poll_timeout_for(deadline) == 0) return Wake::timeout;
        if (std::any_of(polled.begin() + first_awaited, polled.end(), is_ready)) return Wake::ready;
    }
}

void CallStreams::abandon() {
    parts_->out.leave_call();
    parts_->err.leave_call();
}

void CallStreams::restart_clock() {
    parts_->start = std::chrono::steady_clock::now();
}

bool CallStreams::is_cancelled() const {
    return parts_->is_cancelled;
}

void CallStreams::finish(executor::Result& result) {
    result.truncated = parts_->out.read_rest();
    result.truncated = parts_->err.read_rest() || result.truncated;
    parts_->pass_on();
    result.out = parts_->out.end_call();
    result.err = parts_->err.end_call();
    result.wall_time = std::chrono::floor<std::chrono::microseconds>(std::chrono::steady_clock::now() - parts_->start);
}

}  // namespace stockade::engine
