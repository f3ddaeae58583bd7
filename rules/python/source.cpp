#include "rules/python/source.hpp"

#include <algorithm>

#include "parser/python/literals.hpp"

namespace stockade::rules::python {

Source::Source(const Value& code) : text_{code.filled("_")} {
    const std::string& encoded = code.encoded();
    std::size_t dropped = 0;
    for (std::size_t at = encoded.find('\0'); at != std::string::npos; at = encoded.find('\0', at + 2)) {
        const Value mark = code.slice(at, 2);
        if (mark.has_gap() && !mark.has(Value::Mark::matched)) {
            gaps_.push_back({static_cast<std::uint32_t>(at - dropped), static_cast<Value::Mark>(encoded[at + 1])});
        }
        dropped += 2 - mark.filled("_").size();
    }
}

std::span<const Source::Gap> Source::gaps_in(parser::Span span) const {
    const auto first = std::partition_point(gaps_.begin(), gaps_.end(), [&](Gap gap) { return gap.at < span.start; });
    return {first, std::partition_point(first, gaps_.end(), [&](Gap gap) { return gap.at < span.end; })};
}

std::string_view Source::name(const Node& node) {
    if (has_gap(node)) return {};
    const std::string_view written = text(node);
    if (std::all_of(written.begin(), written.end(), [](char c) { return (c & 0x80) == 0; })) return written;
    return *folded_names_.insert(parser::python::fold_name(written)).first;
}

Value Source::value(const Node& node) const {
    Value value;
    std::size_t done = node.span.start;
    const auto add_text_until = [&](std::size_t end) {
        const std::string_view piece = text().substr(done, end - done);
        const auto decoded = node.kind == parser::python::Kind::string_text
                                 ? parser::python::decode_string(piece, node.style)
                                 : parser::python::fold_name(piece);
        value += decoded ? Value{*decoded} : Value::unknown();
        done = end + 1;
    };
    for (const Gap& gap : gaps_in(node.span)) {
        add_text_until(gap.at);
        value += Value{gap.mark};
    }
    add_text_until(node.span.end);
    return value;
}

}  // namespace stockade::rules::python
