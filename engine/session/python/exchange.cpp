#include "engine/session/python/exchange.hpp"

#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include <boost/json/parse.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::engine {
namespace {

using std::chrono::milliseconds;
using FrameKind = WorkerFrame::Kind;
using ExitStatus = executor::Result::Status;

/// The first signal leaves `finally` blocks time to work. The rest are for code that catches it.
constexpr milliseconds first_pause{500}, later_pause{100}, time_to_yield{2000};

constexpr std::size_t max_images = 32, max_image_bytes = 32 << 20;
constexpr std::size_t max_worker_notices = 8, max_worker_notice_size = 2000;
constexpr std::size_t max_repr_size = 256 << 10, max_worker_cwd = 4096;
constexpr std::string_view png_signature = "\x89PNG\r\n\x1a\n";

/// A line break is refused too, since callers put the text into messages of one line.
boost::json::value parse_worker_json(std::string_view text) {
    boost::json::error_code error;
    boost::json::value value = boost::json::parse(text, error);
    if (error || text.find_first_of("\r\n") != std::string_view::npos) throw BrokenWorker{"JSON that is not valid"};
    return value;
}

std::string_view take_field(std::string_view& text) {
    const std::size_t end = text.find('\0');
    if (end == std::string_view::npos) throw BrokenWorker{"a message that is cut short"};
    return std::exchange(text, text.substr(end + 1)).substr(0, end);
}

bool are_tool_arguments(const boost::json::value& value) {
    const boost::json::object* object = value.if_object();
    return object != nullptr && object->size() == 2 && object->contains("args") && object->at("args").is_array() &&
           object->contains("kwargs") && object->at("kwargs").is_object();
}

WorkerFrame call_tool(std::string_view name, std::string_view arguments, const CallOptions& options) {
    if (!options.on_tool) return {FrameKind::tool_error, fmt::format("this call has nobody to run the tool {}", name)};
    try {
        return {FrameKind::tool_value, options.on_tool(name, arguments)};
    } catch (const std::exception& error) {
        return {FrameKind::tool_error, error.what()};
    } catch (...) {
        return {FrameKind::tool_error, "the tool failed"};
    }
}

}  // namespace

Exchange::Outcome Exchange::run(CallStreams& streams, CallStreams::Deadline deadline, bool is_new_worker) && {
    outcome_.has_begun = !is_new_worker;
    alarm_ = deadline;
    executor::Result& execution = result_.execution.emplace();
    result_.evaluation.emplace();
    streams.begin(options_);
    try {
        converse(streams);
    } catch (const BrokenWorker& broken) {
        result_.evaluation.emplace();
        kill(fmt::format("the interpreter was killed for sending {}", broken.reason));
    } catch (const std::exception& error) {
        kill(error.what());
    }
    streams.finish(execution);
    if (interrupted_at_) {
        execution.status = result_.cancelled ? ExitStatus::signaled : ExitStatus::timeout;
        if (outcome_.loss.empty()) execution.exit_code = 128 + SIGINT;
        outcome_.has_begun = true;
    }
    return std::move(outcome_);
}

void Exchange::converse(CallStreams& streams) {
    for (;;) {
        const int room = worker_.flush() ? -1 : worker_.requests();
        const CallStreams::Wake wake = streams.await(
            {.ending = worker_.process().fd(), .readable = worker_.replies(), .writable = room, .is_often_quick = true},
            alarm_);
        if (wake == CallStreams::Wake::cancelled && !interrupted_at_) {
            result_.cancelled = true;
            begin_interrupting();
        } else if (wake == CallStreams::Wake::ready) {
            if (!worker_.receive()) return note_death(streams);
            if (std::optional<WorkerFrame> frame = worker_.take()) {
                if (handle(std::move(*frame))) return;
                while ((frame = worker_.take())) {
                    if (handle(std::move(*frame))) return;
                }
            } else if (worker_.process().wait_status()) {
                return note_death(streams);  // A child of its own has the pipe.
            }
        }
        if (!alarm_ || Clock::now() < *alarm_) continue;
        if (!interrupted_at_) begin_interrupting();
        if (!interrupt()) return kill("the interpreter was killed, since the code could not be interrupted");
    }
}

bool Exchange::handle(WorkerFrame frame) {
    if (std::exchange(outcome_.has_begun, true) == (frame.kind == FrameKind::hello)) {
        throw BrokenWorker{"a message out of turn"};
    }
    std::vector<std::string>& images = result_.evaluation->images;
    switch (frame.kind) {
        case FrameKind::tool_call: serve_tool(frame.payload); break;
        case FrameKind::image:
            image_bytes_ += frame.payload.size();
            if (!frame.payload.starts_with(png_signature)) throw BrokenWorker{"an image that is no PNG"};
            if (images.size() == max_images || image_bytes_ > max_image_bytes) throw BrokenWorker{"too many images"};
            images.push_back(std::move(frame.payload));
            break;
        case FrameKind::notice:
            if (++notices_ > max_worker_notices) break;
            result_.notices.push_back("Python says: " +
                                      base::printable(frame.payload.substr(0, max_worker_notice_size)));
            break;
        case FrameKind::state:
            if (outcome_.state.append(frame.payload).size() > max_python_state_size) throw BrokenWorker{"too much"};
            break;
        case FrameKind::done: accept_ending(frame.payload); return true;
        default: break;
    }
    return false;
}

void Exchange::serve_tool(std::string_view request) {
    const std::string_view name = take_field(request);
    if (!tools_.contains(name)) throw BrokenWorker{"a call of a tool that it was not given"};
    if (!are_tool_arguments(parse_worker_json(request))) throw BrokenWorker{"a tool call without arguments"};
    // The real one waits for each answer.
    if (worker_.has_unread() || !worker_.flush()) throw BrokenWorker{"a message out of turn"};
    if (interrupted_at_) return worker_.queue(FrameKind::tool_refused, {});
    const WorkerFrame answer = call_tool(name, request, options_);
    // The code should not go on with an answer that came too late, or is only the news of the cancellation.
    const bool is_cancelled = options_.cancellation != nullptr && options_.cancellation->is_cancelled();
    if (!is_cancelled && (!alarm_ || Clock::now() < *alarm_)) return worker_.queue(answer.kind, answer.payload);
    result_.cancelled = is_cancelled;
    begin_interrupting();
    // That raises the exception in the thread that waits.
    alarm_ = Clock::now() + later_pause;
    worker_.queue(FrameKind::tool_refused, {});
}

void Exchange::accept_ending(std::string_view ending) {
    if (ending.size() < 2 || worker_.has_unread()) throw BrokenWorker{"a message out of turn"};
    Evaluation& evaluation = *result_.evaluation;
    result_.execution->exit_code = static_cast<unsigned char>(ending[0]);
    evaluation.is_final = ending[1] != 0;
    ending.remove_prefix(2);
    const std::string_view cwd = take_field(ending);
    if (cwd.starts_with('/') && cwd.size() < max_worker_cwd) outcome_.cwd = base::normal_path(cwd);
    evaluation.value = take_field(ending);
    if (evaluation.value != "null") parse_worker_json(evaluation.value);
    if (!ending.empty()) evaluation.repr = base::to_valid_utf8(ending.substr(1, max_repr_size));
}

void Exchange::begin_interrupting() {
    interrupted_at_ = Clock::now();
    alarm_ = interrupted_at_;
}

bool Exchange::interrupt() {
    const Clock::time_point now = Clock::now();
    if (now - *interrupted_at_ >= time_to_yield) return false;
    // One that is still starting has no handler yet.
    if (outcome_.has_begun) signal(SIGINT);
    alarm_ = now + (outcome_.has_begun && ++signals_ == 1 ? first_pause : later_pause);
    return true;
}

/// The pipe closes a moment before the status is there, unless the code closed it and lives on.
void Exchange::note_death(CallStreams& streams) {
    const Clock::time_point end = Clock::now() + time_to_yield;
    while (streams.await({.ending = worker_.process().fd()}, end) == CallStreams::Wake::cancelled)
        result_.cancelled = true;
    const std::optional<int> status = worker_.process().wait_status();
    if (!status) return kill("the interpreter was killed, since the code closed its connection");
    const bool is_signaled = WIFSIGNALED(*status);
    const int number = is_signaled ? WTERMSIG(*status) : WEXITSTATUS(*status);
    kill(fmt::format("the interpreter {} {}", is_signaled ? "was ended by signal" : "exited with status", number));
    result_.execution->status = is_signaled ? ExitStatus::signaled : ExitStatus::exited;
    result_.execution->exit_code = is_signaled ? 128 + number : number;
}

void Exchange::kill(std::string loss) {
    outcome_.loss = std::move(loss);
    result_.execution->status = ExitStatus::signaled;
    result_.execution->exit_code = 128 + SIGKILL;
    signal(SIGKILL);
}

/// To its children too, as a terminal does: os.system ignores SIGINT while it waits for one.
void Exchange::signal(int number) {
    try {
        sandbox_.signal(-worker_.process().pid(), number);
    } catch (const base::Error&) {  // NOLINT(bugprone-empty-catch): the sandbox has ended, and the worker with it.
    }
}

}  // namespace stockade::engine
