#include "engine/guard/baseline.hpp"

#include <charconv>

namespace stockade::engine {
namespace {

/// The format is this line, then numbers that end in a colon. Text and lists follow their sizes. It is not JSON, since
/// neither paths nor git's files have to be UTF-8.
constexpr std::string_view header = "stockade baseline 1\n";

class Writer {
public:
    template <typename Number>
    void number(Number value) {
        bytes_.append(std::to_string(static_cast<std::size_t>(value))).push_back(':');
    }

    void text(const std::string& value) {
        number(value.size());
        bytes_ += value;
    }

    template <typename Item, typename Each>
    void list(const std::vector<Item>& items, Each each) {
        number(items.size());
        for (const Item& item : items) each(item);
    }

    std::string take() { return std::move(bytes_); }

private:
    std::string bytes_{header};
};

class Reader {
public:
    explicit Reader(std::string_view bytes) : rest_{bytes} {}

    template <typename Number>
    void number(Number& value) {
        std::size_t read = 0;
        const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), read);
        if (error != std::errc{} || end == rest_.end() || *end != ':') return fail();
        rest_.remove_prefix(static_cast<std::size_t>(end - rest_.begin()) + 1);
        value = static_cast<Number>(read);
    }

    void text(std::string& value) {
        const std::size_t length = size();
        value = rest_.substr(0, length);
        rest_.remove_prefix(value.size());
    }

    template <typename Item, typename Each>
    void list(std::vector<Item>& items, Each each) {
        for (std::size_t left = size(); left > 0 && !has_failed_; --left) each(items.emplace_back());
    }

    [[nodiscard]] bool has_read_all() const { return !has_failed_ && rest_.empty(); }

private:
    std::size_t size() {
        std::size_t value = 0;
        number(value);
        if (value > rest_.size()) fail();
        return value;
    }

    void fail() {
        has_failed_ = true;
        rest_ = "";
    }

    std::string_view rest_;
    bool has_failed_ = false;
};

using FileList = std::vector<std::pair<std::string, FileState>>;

/// The one description of the format, for both directions.
template <typename Stream, typename Fields, typename Files>
void transfer(Stream& stream, Fields& baseline, Files& git_files, Files& exposed_files) {
    stream.text(baseline.root);
    stream.list(baseline.watched, [&](auto& watched) {
        stream.text(watched.place.path);
        stream.text(watched.place.real);
        stream.number(watched.place.exists);
        stream.list(watched.place.links, [&](auto& link) {
            stream.text(link.path);
            stream.text(link.target);
        });
        stream.text(watched.identity);
    });
    stream.list(baseline.git_directories, [&](auto& path) { stream.text(path); });
    const auto transfer_file = [&](auto& file) {
        stream.text(file.first);
        stream.number(file.second.type);
        stream.number(file.second.mode);
        stream.text(file.second.content);
    };
    stream.list(git_files, transfer_file);
    stream.list(baseline.granted, [&](auto& path) { stream.text(path); });
    stream.list(baseline.exposed, [&](auto& path) { stream.text(path); });
    stream.list(exposed_files, transfer_file);
}

}  // namespace

std::string serialize(const Baseline& baseline) {
    Writer writer;
    const FileList files{baseline.git_files.begin(), baseline.git_files.end()};
    const FileList exposed{baseline.exposed_files.begin(), baseline.exposed_files.end()};
    transfer(writer, baseline, files, exposed);
    return writer.take();
}

std::optional<Baseline> parse_baseline(std::string_view bytes) {
    if (!bytes.starts_with(header)) return std::nullopt;
    Reader reader{bytes.substr(header.size())};
    Baseline baseline;
    FileList files;
    FileList exposed;
    transfer(reader, baseline, files, exposed);
    if (!reader.has_read_all()) return std::nullopt;
    baseline.git_files.insert(files.begin(), files.end());
    baseline.exposed_files.insert(exposed.begin(), exposed.end());
    return baseline;
}

}  // namespace stockade::engine
