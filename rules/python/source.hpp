#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "parser/python/syntax.hpp"
#include "rules/value.hpp"

namespace stockade::rules::python {

using parser::python::Node;

/// Code that may have gaps, and the text of its nodes.
class Source {
public:
    explicit Source(const Value& code);

    /// What is parsed: the code with `_` in each gap.
    [[nodiscard]] std::string_view text() const { return text_; }
    [[nodiscard]] std::string_view text(const Node& node) const {
        return text().substr(node.span.start, node.span.end - node.span.start);
    }
    [[nodiscard]] bool has_gaps() const { return !gaps_.empty(); }
    [[nodiscard]] bool has_gap(const Node& node) const { return !gaps_in(node.span).empty(); }

    /// A name as Python looks it up; empty if it has a gap. It lives as long as this.
    std::string_view name(const Node& node);

    /// The value of a Kind::string_text, or the text of any other node, with its gaps.
    [[nodiscard]] Value value(const Node& node) const;

private:
    struct Gap {
        std::uint32_t at;
        Value::Mark mark;
    };

    [[nodiscard]] std::span<const Gap> gaps_in(parser::Span span) const;

    std::string text_;
    std::vector<Gap> gaps_;
    std::unordered_set<std::string> folded_names_;
};

}  // namespace stockade::rules::python
