#include "rules/shell/braces.hpp"

#include <cctype>
#include <charconv>
#include <cstdlib>

#include <fmt/core.h>

#include "base/text.hpp"

namespace stockade::rules::shell {
namespace {

namespace bash = parser::bash;
using Words = std::vector<std::string>;

constexpr std::size_t max_words = 1024;
constexpr std::size_t max_word_size = 4096;
constexpr int max_depth = 32;

struct TooMany {};

const std::string* unquoted_text(const bash::Part& part) {
    const auto* literal = std::get_if<bash::Literal>(&part.node);
    return literal != nullptr && !part.quoted ? &literal->text : nullptr;
}

std::optional<long> integer(std::string_view text) {
    long number = 0;
    if (text.starts_with('+')) text.remove_prefix(1);
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc{} || end != text.end()) return std::nullopt;
    if (number > 1L << 60 || number < -(1L << 60)) throw TooMany{};
    return number;
}

/// `first..last[..step]`; empty if the text is no sequence.
Words sequence(std::string_view text) {
    const std::size_t dots = text.find("..");
    if (dots == std::string_view::npos) return {};
    const std::size_t more = text.find("..", dots + 2);
    const std::string_view from = text.substr(0, dots);
    const std::string_view to = text.substr(dots + 2, more - dots - 2);
    const std::optional<long> step = more == std::string_view::npos ? 1 : integer(text.substr(more + 2));
    const auto is_letter = [](std::string_view end) { return end.size() == 1 && std::isalpha(end[0] & 0xFF) != 0; };
    const bool of_letters = is_letter(from) && is_letter(to);
    const std::optional<long> first = of_letters ? from[0] : integer(from);
    const std::optional<long> last = of_letters ? to[0] : integer(to);
    if (!first || !last || !step) return {};

    const long stride = std::max(std::labs(*step), 1L);
    const auto count = static_cast<std::size_t>(std::labs(*last - *first) / stride) + 1;
    // Between Z and a lie a backslash and a backtick, which bash goes on to interpret.
    if (count > max_words || (of_letters && (*first < 'a') != (*last < 'a'))) throw TooMany{};
    const auto is_padded = [](std::string_view end) {
        return (end.starts_with('0') && end.size() > 1) || end.starts_with("-0");
    };
    const std::size_t width = is_padded(from) || is_padded(to) ? std::max(from.size(), to.size()) : 1;
    Words words;
    for (long value = *first; words.size() < count; value += *last < *first ? -stride : stride) {
        words.push_back(of_letters ? std::string(1, static_cast<char>(value)) : fmt::format("{:0{}}", value, width));
    }
    return words;
}

/// The brace that closes the one at `open`. As in bash, one before the first comma or `..` is only text.
std::size_t closing_brace(std::string_view text, std::size_t open) {
    int level = 0;
    bool has_separator = false;
    for (std::size_t at = open + 1; at < text.size(); ++at) {
        if (text[at] == '}' && level == 0 && has_separator) return at;
        if (text[at] == '{') ++level;
        if (text[at] == '}' && level > 0) --level;
        const bool is_range = text.substr(at).starts_with("..") && !text.substr(at).starts_with("..}");
        if (level == 0 && (text[at] == ',' || is_range)) has_separator = true;
    }
    return std::string_view::npos;
}

Words expand(std::string_view text, int depth);

Words alternatives(std::string_view list, int depth) {
    Words words;
    int level = 0;
    for (std::size_t at = 0, start = 0; at <= list.size(); ++at) {
        if (at == list.size() || (list[at] == ',' && level == 0)) {
            for (std::string& word : expand(list.substr(start, at - start), depth + 1))
                words.push_back(std::move(word));
            if (words.size() > max_words) throw TooMany{};
            start = at + 1;
        } else if (list[at] == '{' || (list[at] == '}' && level > 0)) {
            level += list[at] == '{' ? 1 : -1;
        }
    }
    return words;
}

Words expand(std::string_view text, int depth) {
    if (depth > max_depth) throw TooMany{};
    std::size_t open = text.find('{', text.starts_with("{}") ? 1 : 0);
    while (open != std::string_view::npos && closing_brace(text, open) == std::string_view::npos) {
        open = text.find('{', open + 1);
    }
    if (open == std::string_view::npos) return {std::string{text}};

    const std::size_t close = closing_brace(text, open);
    const std::string_view inside = text.substr(open + 1, close - open - 1);
    Words middles = base::contains(inside, ",") ? alternatives(inside, depth) : sequence(inside);
    if (middles.empty()) middles = {std::string{text.substr(open, close - open + 1)}};
    const Words tails = expand(text.substr(close + 1), depth + 1);
    if (middles.size() * tails.size() > max_words) throw TooMany{};
    Words words;
    for (const std::string& middle : middles) {
        for (const std::string& tail : tails)
            words.push_back(std::string{text.substr(0, open)}.append(middle).append(tail));
    }
    return words;
}

/// Other parts stand in the text as their index between two NULs.
std::optional<Pieces> restore_parts(std::string_view text, const bash::Word& word) {
    Pieces pieces;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find('\0', 1), text.size());
        if (text[0] == '\0') {
            pieces.push_back({&word.parts[static_cast<std::size_t>(integer(text.substr(1, end - 1)).value())]});
            text.remove_prefix(end + 1);
            continue;
        }
        const bash::Part* before = pieces.empty() ? nullptr : pieces.back().part;
        const bool extends_name = before != nullptr && !before->quoted &&
                                  std::holds_alternative<bash::Parameter>(before->node) &&
                                  (std::isalnum(text[0] & 0xFF) != 0 || text[0] == '_');
        if (extends_name || base::contains(text.substr(0, end), "$")) return std::nullopt;
        pieces.push_back({nullptr, std::string{text.substr(0, end)}});
        text.remove_prefix(end);
    }
    return pieces;
}

}  // namespace

Pieces pieces_of(const bash::Word& word) {
    Pieces pieces;
    pieces.reserve(word.parts.size());
    for (const bash::Part& part : word.parts) {
        const std::string* text = unquoted_text(part);
        pieces.push_back(text != nullptr ? Piece{nullptr, *text} : Piece{&part});
    }
    return pieces;
}

std::optional<std::vector<Pieces>> expand_braces(const bash::Word& word) {
    const auto opens_brace = [](const bash::Part& part) {
        return unquoted_text(part) != nullptr && base::contains(*unquoted_text(part), "{");
    };
    std::vector<Pieces> results;
    if (std::none_of(word.parts.begin(), word.parts.end(), opens_brace)) {
        results.push_back(pieces_of(word));
        return results;
    }

    std::string text;
    for (std::size_t i = 0; i < word.parts.size(); ++i) {
        const std::string* unquoted = unquoted_text(word.parts[i]);
        text += unquoted != nullptr ? *unquoted : '\0' + std::to_string(i) + '\0';
    }
    if (text.size() > max_word_size) return std::nullopt;
    try {
        const Words words = expand(text, 0);
        if (words.size() == 1 && words[0] == text) return std::vector<Pieces>(1, pieces_of(word));
        for (const std::string& each : words) {
            std::optional<Pieces> pieces = restore_parts(each, word);
            if (!pieces) return std::nullopt;
            results.push_back(std::move(*pieces));
        }
    } catch (const TooMany&) {
        return std::nullopt;
    }
    return results;
}

}  // namespace stockade::rules::shell
