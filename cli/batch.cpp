#include "cli/batch.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include <boost/json/parse.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "cli/check_output.hpp"
#include "cli/console.hpp"
#include "cli/line_reader.hpp"
#include "cli/screening_flags.hpp"
#include "gate/position.hpp"

namespace stockade::cli {
namespace {

namespace json = boost::json;

// Room for the largest code with every byte written as a six-byte escape.
constexpr std::size_t max_line_size = 8 * parser::max_bash_size;
constexpr std::size_t max_line_depth = 128;
constexpr std::size_t max_cached_setups = 64;
constexpr std::size_t max_held_output = 64 << 10;

/// The parser's own words, unless the way that the input was saved explains more.
std::string cause_of(const json::error_code& error, std::string_view text) {
    if (text.find('\0') != std::string_view::npos) return "it holds NUL bytes, as UTF-16 does; send UTF-8";
    if (base::contains(text, "}\r{")) return "a bare CR does not end a line; use LF or CRLF";
    return error.message() + "; each line has to be one whole object";
}

json::object parse_line(const LineReader::Line& line) {
    if (line.is_too_long) {
        throw base::Error{fmt::format("the line is longer than the limit of {}", base::format_size(max_line_size))};
    }
    const std::string_view text = gate::without_byte_order_mark(line.text);
    if (base::trim(text).empty()) throw base::Error{"the line is blank"};

    json::error_code error;
    json::parse_options options;
    options.max_depth = max_line_depth;
    options.allow_invalid_utf8 = true;
    json::value value = json::parse(text, error, {}, options);
    if (error) throw base::Error{fmt::format("the line is not valid JSON: {}", cause_of(error, text))};
    if (!value.is_object()) throw base::Error{"the line is not a JSON object"};
    return std::move(value.get_object());
}

/// A number such as 1e999 is read as infinity, which JSON cannot spell.
bool can_be_echoed(const json::value& value) {
    if (const json::array* array = value.if_array()) return std::all_of(array->begin(), array->end(), can_be_echoed);
    if (const json::object* object = value.if_object()) {
        return std::all_of(object->begin(), object->end(),
                           [](const auto& item) { return can_be_echoed(item.value()); });
    }
    return !value.is_double() || std::isfinite(value.get_double());
}

/// A null is the same as a missing key.
std::optional<std::string_view> optional_text(const json::object& request, std::string_view key) {
    const json::value* value = request.if_contains(key);
    if (value == nullptr || value->is_null()) return std::nullopt;
    if (!value->is_string()) throw base::Error{fmt::format("\"{}\" has to be a string", key)};
    return value->get_string();
}

class Batch {
public:
    Batch(const engine::Options& defaults, std::optional<rules::Language> language, gate::Detail detail,
          const base::Host& host)
        : defaults_{defaults}, language_{language}, detail_{detail}, host_{host} {}

    std::string answer(const LineReader::Line& line) {
        json::value id;
        json::object reply;
        try {
            json::object request = parse_line(line);
            if (!can_be_echoed(request["id"])) throw base::Error{"\"id\" holds a number that is out of range"};
            id = std::move(request["id"]);
            reply = screen(request);
        } catch (const std::exception& error) {
            reply = {{"schema", gate::json_schema}, {"error", error.what()}};
        }
        reply["id"] = std::move(id);
        return gate::json_line(reply);
    }

    void forget_policies() { setups_.clear(); }

private:
    using Place = std::pair<std::optional<std::string>, std::optional<std::string>>;

    json::object screen(const json::object& request) {
        const std::optional<std::string_view> text = optional_text(request, "code");
        if (!text) throw base::Error{"\"code\" is missing"};
        const std::optional<std::string_view> name = optional_text(request, "lang");
        engine::Code code = engine::code_from_text(std::string{*text}, name ? language_named(*name) : language_);

        const engine::Setup& setup = setup_for(request);
        return to_json(check_code(std::move(code), setup), setup, detail_);
    }

    const engine::Setup& setup_for(const json::object& request) {
        Place place{defaults_.cwd, defaults_.workspace};
        if (const auto cwd = optional_text(request, "cwd")) place.first = given_path(*cwd, "\"cwd\"", host_);
        if (const auto root = optional_text(request, "workspace"))
            place.second = given_path(*root, "\"workspace\"", host_);
        if (const auto cached = setups_.find(place); cached != setups_.end()) return cached->second;

        engine::Options options = defaults_;
        options.cwd = place.first;
        options.workspace = place.second;
        if (setups_.size() == max_cached_setups) setups_.clear();
        return setups_.emplace(std::move(place), engine::prepare(options, host_)).first->second;
    }

    const engine::Options& defaults_;
    std::optional<rules::Language> language_;
    gate::Detail detail_;
    const base::Host& host_;
    std::map<Place, engine::Setup> setups_;
};

}  // namespace

void answer_batch(const engine::Options& defaults, std::optional<rules::Language> language, gate::Detail detail,
                  const base::Host& host) {
    // A wrong --policy is one error now, and not one on every line.
    engine::prepare(defaults, host);

    Batch batch{defaults, language, detail, host};
    LineReader input{STDIN_FILENO, max_line_size};
    std::string output;
    while (input.fill()) {
        // A policy is only reused for lines that had arrived when it was read, so no line meets an older one.
        batch.forget_policies();
        while (const auto line = input.next()) {
            output += batch.answer(*line);
            if (output.size() >= max_held_output) print(std::exchange(output, {}));
        }
        print(std::exchange(output, {}));
    }
}

}  // namespace stockade::cli
