#pragma once

#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

/// The process's own standard streams.
namespace stockade::cli {

/// Whoever read stdout has closed it. Like any filter, stockade then ends without a word.
class ReaderGone : public std::runtime_error {
public:
    ReaderGone() : std::runtime_error{"nobody is reading standard output"} {}
};

/// Undoes what a caller can leave behind: closed standard streams, whose numbers our own files would take, and an
/// ignored SIGCHLD. Turns SIGPIPE into an error, so that a run is always cleaned up after.
void prepare_console();

/// Writes to stdout. Throws ReaderGone or base::Error.
void print(std::string_view text);
[[nodiscard]] bool try_print(std::string_view text);

/// Writes to stderr, as it is. A failure is dropped, as there is nowhere left to report it.
void print_to_stderr(std::string_view text);

/// Writes "stockade: MESSAGE" to stderr, escaped.
void tell(std::string_view message);
void tell_each(std::span<const std::string> messages);

/// Blocks until a descriptor that the caller left non-blocking is ready for POLLIN or POLLOUT.
void wait_until_ready(int fd, short events);

}  // namespace stockade::cli
