#include "executor/proxy/body.hpp"

#include <fmt/core.h>

#include "base/error.hpp"

namespace stockade::executor::proxy {
namespace {

using Kind = http::Framing::Kind;

constexpr std::size_t longest_line = 8 << 10;

/// Fewer than `size` bytes are an error, unless there is no `size`.
Task<> copy_bytes(Stream& from, std::optional<std::uint64_t> size, BodyWriter& to) {
    std::uint64_t left = size.value_or(UINT64_MAX);
    while (left > 0) {
        co_await from.await_data();
        const std::string_view piece = from.pending().substr(0, left);
        if (piece.empty() && size) throw base::Error{"a body is cut short"};
        if (piece.empty()) break;
        co_await to.write(piece);
        from.consume(piece.size());
        left -= piece.size();
        left -= co_await to.splice_from(from, left);
    }
}

Task<> copy_chunks(Stream& from, BodyWriter& to) {
    std::string line;
    for (;;) {
        line = co_await from.take_through(http::end_of_line, longest_line);
        const std::optional<std::uint64_t> size = http::parse_chunk_size(line);
        if (size == 0U) break;
        co_await copy_bytes(from, size, to);
        line = co_await from.take(http::end_of_line.size());
        if (line != http::end_of_line) throw base::Error{"malformed HTTP: a chunk is longer than its size"};
    }
    while (line != http::end_of_line) line = co_await from.take_through(http::end_of_line, longest_line);
}

}  // namespace

BodyWriter::BodyWriter(Stream& stream, Kind kind, const std::vector<const Credential*>& credentials)
    : stream_{stream}, is_chunked_{kind == Kind::chunked} {
    if (!credentials.empty()) scrubber_.emplace(credentials);
}

Task<> BodyWriter::write(std::string_view piece) {
    return send(piece, false);
}

Task<std::uint64_t> BodyWriter::splice_from(Stream& from, std::uint64_t limit) {
    if (scrubber_ || is_chunked_) co_return 0;
    is_writing_ = true;
    const std::uint64_t moved = co_await from.splice_to(stream_, limit);
    is_writing_ = false;
    co_return moved;
}

Task<> BodyWriter::finish() {
    return send({}, true);
}

Task<> BodyWriter::send(std::string_view piece, bool is_last) {
    std::string rewritten;
    if (scrubber_) piece = rewritten = is_last ? scrubber_->finish(piece) : scrubber_->feed(piece);
    if (is_chunked_) {
        rewritten = piece.empty() ? "" : fmt::format("{:x}\r\n", piece.size()).append(piece).append("\r\n");
        if (is_last) rewritten += "0\r\n\r\n";
        piece = rewritten;
    }
    is_writing_ = true;
    if (!piece.empty()) co_await stream_.write(piece);
    is_writing_ = false;
}

Task<> copy_body(Stream& from, http::Framing framing, BodyWriter& to) {
    std::optional<std::uint64_t> size;
    if (framing.kind != Kind::until_close) size = framing.length;
    if (framing.kind == Kind::chunked) {
        co_await copy_chunks(from, to);
    } else {
        co_await copy_bytes(from, size, to);
    }
    co_await to.finish();
}

Task<> pump_scrubbed(Stream& from, Stream& to, std::vector<const Credential*> credentials) {
    Scrubber scrubber{std::move(credentials)};
    for (;;) {
        co_await from.await_data();
        if (from.pending().empty()) break;
        const std::string clean = scrubber.finish(from.pending());
        from.consume(from.pending().size());
        co_await to.write(clean);
    }
    co_await to.finish_writing();
}

}  // namespace stockade::executor::proxy
