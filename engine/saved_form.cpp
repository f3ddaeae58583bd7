#include "engine/saved_form.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/pipeline.hpp"
#include "gate/position.hpp"

namespace stockade::engine {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";

std::ptrdiff_t line_of(std::string_view text, std::size_t offset) {
    const std::string_view before = text.substr(0, offset);
    return std::count(before.begin(), before.end(), '\n') + 1;
}

/// Empty if bash reads the line endings as an editor does.
std::string describe_line_endings(std::string_view text) {
    if (const std::size_t at = text.find("\r\n"); at != std::string_view::npos) {
        return fmt::format("Windows line endings (CRLF, first on line {}), and bash takes each CR for part of a word",
                           line_of(text, at));
    }
    if (base::contains(text, "\r") && !base::contains(text, "\n")) {
        return "a bare CR for a line ending, and bash takes it all for one line";
    }
    return {};
}

std::string converted(std::string_view text) {
    text = gate::without_byte_order_mark(text);
    const bool has_line_feeds = base::contains(text, "\n");
    std::string plain;
    plain.reserve(text.size());
    for (const char byte : text) {
        if (byte == '\n' && plain.ends_with('\r')) plain.pop_back();
        plain += byte == '\r' && !has_line_feeds ? '\n' : byte;
        if (plain.ends_with(no_break_space))
            plain.replace(plain.size() - no_break_space.size(), std::string::npos, " ");
    }
    return plain;
}

bool is_unparsed(const rules::Report& report) {
    return std::any_of(report.findings.begin(), report.findings.end(),
                       [](const rules::Finding& finding) { return finding.rule == "shell.unparsed"; });
}

/// What saving the file properly would change; empty if nothing.
std::string describe_difference(Code code, const Setup& setup) {
    const rules::Report report = check(code, setup);
    code.text = converted(code.text);
    rules::Report plain;
    try {
        plain = check(code, setup);
    } catch (const base::Error& error) {
        return fmt::format(" Once converted, it would be refused: {}.", error.what());
    }
    std::string text = is_unparsed(report) && !is_unparsed(plain) ? " That is why it does not parse." : "";
    if (plain.verdict == report.verdict && text.empty()) return text;
    const std::string rule = plain.findings.empty() ? "" : fmt::format(" [{}]", plain.findings.front().rule);
    return fmt::format("{} Once converted, its verdict would be {}{}.", text, rules::name_of(plain.verdict), rule);
}

}  // namespace

std::vector<std::string> saved_form_notices(const Code& code, const Setup& setup) {
    if (code.language != rules::Language::bash || !code.argv.empty()) return {};
    std::vector<std::string> notices;
    if (gate::without_byte_order_mark(code.text).size() < code.text.size()) {
        notices.push_back(fmt::format(
            "{} starts with a byte order mark, which bash takes for part of the first word: save it without one.",
            code.name));
    }
    if (const std::string endings = describe_line_endings(code.text); !endings.empty()) {
        notices.push_back(fmt::format("{} has {}: save it with LF line endings.", code.name, endings));
    }
    if (!notices.empty()) {
        notices.back() += describe_difference(code, setup);
    } else if (const std::size_t at = code.text.find(no_break_space); at != std::string::npos) {
        // One in a string is ordinary text, so it is only worth a word if the verdict hangs on it.
        if (const std::string difference = describe_difference(code, setup); !difference.empty()) {
            notices.push_back(fmt::format(
                "{} has no-break spaces (first on line {}), at which bash does not split words: use plain ones.{}",
                code.name, line_of(code.text, at), difference));
        }
    }
    return notices;
}

}  // namespace stockade::engine
