#include "gate/diagnostics.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <vector>

#include <fmt/core.h>

#include "base/text.hpp"
#include "gate/position.hpp"

namespace stockade::gate {
namespace {

constexpr std::size_t window_columns = 100;
constexpr std::size_t lead_in_columns = 30;
constexpr std::size_t window_bytes = 4 * window_columns;
constexpr std::string_view tab_stand_in = "    ";
constexpr std::string_view ellipsis = "...";

/// One character of the source as it is drawn.
struct Cell {
    std::size_t offset = 0;
    std::string text;
    std::size_t width = 0;
};

/// The part of a source line that is shown.
struct Excerpt {
    std::vector<Cell> cells;
    bool cut_before = false;
    bool cut_after = false;
};

std::size_t columns_of(char32_t code) {
    if (code < 0x80) return 1;
    // Loaded on first use, and for this call alone: the process never leaves the "C" locale.
    static auto* const utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    auto* const previous = ::uselocale(utf8);
    const int width = ::wcwidth(static_cast<wchar_t>(code));
    ::uselocale(previous);
    return width < 0 ? 1 : static_cast<std::size_t>(width);
}

Cell draw(std::size_t offset, std::string_view bytes, char32_t code) {
    std::string text = code == '\t' ? std::string{tab_stand_in} : base::printable(bytes);
    const std::size_t width = text == bytes ? columns_of(code) : text.size();
    return {offset, std::move(text), width};
}

/// A bounded stretch of the line around `start`, so that a finding costs the same however long its line is.
Excerpt read_around(std::string_view code, std::size_t line_start, std::size_t start) {
    std::size_t at = std::max(line_start, start - std::min(start, window_bytes));
    while (at > line_start && at < start && (code[at] & 0xC0) == 0x80) ++at;

    Excerpt excerpt{.cut_before = at > line_start};
    while (at < code.size() && code[at] != '\n' && !excerpt.cut_after) {
        const base::Utf8Char next = base::decode_utf8(code.substr(at));
        excerpt.cut_after = at > start + window_bytes;
        if (!excerpt.cut_after) excerpt.cells.push_back(draw(at, code.substr(at, next.size), next.code));
        at += next.size;
    }
    return excerpt;
}

/// Drops what lies far before `start`, then what does not fit after it.
Excerpt fit_window(Excerpt excerpt, std::size_t start) {
    std::size_t total = 0;
    std::size_t lead_in = 0;
    for (const Cell& cell : excerpt.cells) {
        total += cell.width;
        if (cell.offset < start) lead_in += cell.width;
    }
    auto first = excerpt.cells.begin();
    for (; total > window_columns && lead_in > lead_in_columns; ++first) {
        total -= first->width;
        lead_in -= first->width;
        excerpt.cut_before = true;
    }
    excerpt.cells.erase(excerpt.cells.begin(), first);
    for (; total > window_columns; excerpt.cells.pop_back()) {
        total -= excerpt.cells.back().width;
        excerpt.cut_after = true;
    }
    return excerpt;
}

std::string gutter(std::string_view number, char rule, const Palette& palette) {
    return palette.faint(fmt::format("{:>7} {}", number, rule)) + ' ';
}

std::string render_excerpt(rules::Span span, std::optional<rules::Verdict> verdict, const Position& position,
                           std::string_view code, const Palette& palette) {
    const std::size_t start = std::min<std::size_t>(span.start, code.size());
    const Excerpt excerpt = fit_window(read_around(code, position.line_start, start), start);

    std::string source{excerpt.cut_before ? ellipsis : ""};
    std::size_t indent = source.size();
    std::size_t marked = 0;
    for (const Cell& cell : excerpt.cells) {
        source += cell.text;
        if (cell.offset < start) {
            indent += cell.width;
        } else if (cell.offset < span.end) {
            marked += cell.width;
        }
    }
    const std::string caret = fmt::format("{:~<{}}", "^", std::max<std::size_t>(marked, 1));
    return fmt::format("{}{}{}\n{}{}{}\n", gutter(std::to_string(position.line), '|', palette), source,
                       excerpt.cut_after ? ellipsis : "", gutter("", '|', palette), std::string(indent, ' '),
                       verdict ? palette.verdict(*verdict, caret) : palette.label(caret));
}

std::string render_remark(std::string_view label, std::string_view text, const Palette& palette) {
    return fmt::format("{}{} {}\n", gutter("", '=', palette), palette.label(label), base::printable(text));
}

std::string render_place(std::string_view name, const Position& position, const Palette& palette) {
    return palette.strong(fmt::format("{}:{}:{}:", base::printable(name), position.line, position.column));
}

std::string render_finding(const rules::Finding& finding, const Position& position, std::string_view code,
                           std::string_view name, const Palette& palette) {
    std::string text =
        fmt::format("{} {} {} [{}]\n", render_place(name, position, palette),
                    palette.verdict(finding.verdict, fmt::format("{}:", rules::name_of(finding.verdict))),
                    palette.strong(base::printable(finding.message)), base::printable(finding.rule));
    text += render_excerpt(finding.span, finding.verdict, position, code, palette);
    if (!finding.hint.empty()) text += render_remark("hint:", finding.hint, palette);
    return text;
}

std::string render_effect(const rules::Effect& effect, const Palette& palette) {
    constexpr std::string_view unknown = "<unknown>";
    std::vector<std::string> words;
    words.reserve(effect.argv.size());
    for (const auto& word : effect.argv) words.push_back(word ? base::shell_quote(*word) : std::string{unknown});
    std::string text = words.empty() ? effect.target.value_or(std::string{unknown}) : base::join(words, " ");

    std::vector<std::string> notes;
    if (!effect.via.empty()) notes.push_back("via " + base::join(effect.via, " > "));
    if (!effect.allowed_by.empty()) notes.push_back("allowed by " + effect.allowed_by);
    if (!notes.empty()) text += fmt::format(" ({})", base::join(notes, "; "));
    return render_remark(fmt::format("{}:", rules::name_of(effect.kind)), text, palette);
}

std::string render_effects(std::span<const rules::Effect> effects, std::string_view code, std::string_view name,
                           const Palette& palette) {
    const std::vector<Position> positions = locate(code, effects);
    std::string text;
    for (std::size_t i = 0; i < effects.size(); ++i) {
        const rules::Span span = effects[i].span;
        if (i == 0 || span.start != effects[i - 1].span.start || span.end != effects[i - 1].span.end) {
            text += fmt::format("{} effects\n", render_place(name, positions[i], palette));
            text += render_excerpt(span, std::nullopt, positions[i], code, palette);
        }
        text += render_effect(effects[i], palette);
    }
    return text;
}

}  // namespace

std::string render_findings(std::span<const rules::Finding> findings, std::string_view code, std::string_view name,
                            const Palette& palette) {
    const std::vector<Position> positions = locate(code, findings);
    std::string text;
    for (std::size_t i = 0; i < findings.size(); ++i) {
        text += render_finding(findings[i], positions[i], code, name, palette);
        if (!base::is_one_of(findings[i].decided_by, {"", "built-in"})) {
            text += render_remark("set by:", findings[i].decided_by, palette);
        }
    }
    return text;
}

std::string render_explanation(const rules::Report& report, std::string_view code, std::string_view name,
                               const Palette& palette) {
    std::string text = render_effects(report.effects, code, name, palette);
    const std::vector<Position> positions = locate(code, report.findings);
    for (std::size_t i = 0; i < positions.size(); ++i) {
        text += render_finding(report.findings[i], positions[i], code, name, palette);
        text += render_remark("set by:", report.findings[i].decided_by, palette);
    }
    return text;
}

std::string render_code(std::string_view code, const Palette& palette) {
    std::string text;
    for (std::size_t line = 1; !code.empty(); ++line) {
        const std::size_t end = std::min(code.find('\n'), code.size());
        text += gutter(std::to_string(line), '|', palette) + base::printable(code.substr(0, end)) + '\n';
        code.remove_prefix(std::min(end + 1, code.size()));
    }
    return text;
}

std::string describe(const rules::Grant& grant) {
    const std::string target = base::printable(grant.target);
    switch (grant.kind) {
        case rules::Grant::Kind::read: return fmt::format("read {} (if it is a directory, all that is in it)", target);
        case rules::Grant::Kind::write_file: return fmt::format("read and write the file {}", target);
        case rules::Grant::Kind::write_directory:
            return fmt::format("read, write and delete anything in the whole directory {}", target);
        case rules::Grant::Kind::agent:
            return fmt::format("borrow your {} agent: use every key that it holds, but not read them", target);
        case rules::Grant::Kind::connect: break;
    }
    return fmt::format("connect to {}", target);
}

}  // namespace stockade::gate
