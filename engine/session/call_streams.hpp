#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/session/call.hpp"
#include "executor/spawn.hpp"

namespace stockade::engine {

/// The stdout and stderr of a process that serves many calls. What comes between calls is read too, so that no writer
/// blocks, and goes in front of the next call's output.
class CallStreams {
public:
    enum class Wake { ready, timeout, cancelled };
    using Deadline = std::optional<std::chrono::steady_clock::time_point>;
    struct Awaited {
        int ending = -1;  ///< A process's, which is readable once that has ended.
        int readable = -1;
        int writable = -1;
        bool is_often_quick = false;  ///< Then a call begins by polling, since falling asleep would take longer.
    };

    /// `limit` is in bytes of each stream in each call. `stopping` cancels every call.
    CallStreams(std::uint64_t limit, const Cancellation& stopping);
    CallStreams(const CallStreams&) = delete;
    CallStreams& operator=(const CallStreams&) = delete;
    ~CallStreams();

    /// The write ends, as descriptors 1 and 2. They can be handed to any number of processes.
    [[nodiscard]] std::vector<executor::Handover> handovers() const;

    /// `options` has to last until `finish`.
    void begin(const CallOptions& options);
    /// Passes output on until one of `awaited` is ready. Returns `cancelled` at most once a call. If `on_output`
    /// throws, that cancels the call.
    Wake await(Awaited awaited, Deadline deadline);
    /// Takes what has been written by now, and sets `out`, `err`, `truncated` and `wall_time`.
    void finish(executor::Result& result);
    /// Instead of `finish`, if nothing ran: the output is kept for the next call.
    void abandon();

    /// `wall_time` counts from here, or else from `begin`.
    void restart_clock();
    [[nodiscard]] bool is_cancelled() const;

private:
    class Parts;
    std::unique_ptr<Parts> parts_;
};

}  // namespace stockade::engine
