#pragma once

#include <optional>
#include <vector>

#include "executor/proxy/http.hpp"
#include "executor/proxy/scrubber.hpp"
#include "executor/proxy/stream.hpp"

namespace stockade::executor::proxy {

/// Writes an HTTP body piece by piece, without the secrets of `credentials`.
class BodyWriter {
public:
    BodyWriter(Stream& stream, http::Framing::Kind kind, const std::vector<const Credential*>& credentials = {});

    Task<> write(std::string_view piece);
    /// As `Stream::splice_to`, if the bytes need no rewriting.
    Task<std::uint64_t> splice_from(Stream& from, std::uint64_t limit);
    Task<> finish();

    /// Whether a write began and did not end.
    [[nodiscard]] bool was_interrupted() const { return is_writing_; }

private:
    Task<> send(std::string_view piece, bool is_last);

    Stream& stream_;
    bool is_chunked_;
    std::optional<Scrubber> scrubber_;
    bool is_writing_ = false;
};

/// Streams one body, and leaves what follows it unread. Chunk extensions and trailers are dropped.
Task<> copy_body(Stream& from, http::Framing framing, BodyWriter& to);

/// `pump` for an unknown protocol, where nothing can be held back: a secret that comes in two reads gets through.
Task<> pump_scrubbed(Stream& from, Stream& to, std::vector<const Credential*> credentials);

}  // namespace stockade::executor::proxy
