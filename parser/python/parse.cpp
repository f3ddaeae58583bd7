#include "parser/python/parse.hpp"

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "parser/input.hpp"
#include "parser/python/grammar.hpp"
#include "parser/python/mask.hpp"
#include "parser/tree_sitter.hpp"

namespace stockade::parser::python {
namespace {

/// What to do with one of the grammar's symbols.
struct Meaning {
    bool is_node = false;
    std::optional<Kind> kind;  ///< Nothing for a node that is not on the allowlist.
    char operation = 0;
    bool is_async = false;
};

std::vector<Meaning> meanings_of(const TSLanguage* language) {
    std::vector<Meaning> meanings(ts_language_symbol_count(language));
    for (std::size_t index = 0; index < meanings.size(); ++index) {
        const auto symbol = static_cast<TSSymbol>(index);
        const std::string_view name = ts_language_symbol_name(language, symbol);
        Meaning& meaning = meanings[index];
        if (ts_language_symbol_type(language, symbol) == TSSymbolTypeRegular) {
            meaning.is_node = name != "string_start" && name != "string_end";
            meaning.kind = kind_of(name);
        } else if (name == "+" || name == "+=" || name == "%" || name == "%=" || name == "/" || name == "/=") {
            meaning.operation = name.front();
        } else {
            meaning.is_async = name == "async";
        }
    }
    return meanings;
}

Span span_of(TSNode node) {
    return {ts_node_start_byte(node), ts_node_end_byte(node)};
}

Failure first_syntax_error(TSNode root) {
    Cursor cursor{root};
    while (!ts_node_is_error(cursor.node()) && cursor.to_first_child()) {
        while (!ts_node_has_error(cursor.node()) && cursor.to_next_sibling()) {
        }
    }
    return {Failure::Kind::unparsed, "this is not valid Python 3", span_of(cursor.node())};
}

/// Copies the grammar's tree into ours, checking it against the scanner's strings. Throws Failure.
class Flattener {
public:
    Flattener(TSNode root, const Masked& masked) : cursor_{root}, strings_{masked.strings} {
        static const std::vector<Meaning> meanings = meanings_of(ts_node_language(root));
        meanings_ = meanings;
        tree_.reserve(masked.text.size() / 4 + 1);
    }

    Tree flatten() && {
        do {
            while (enter(cursor_.node())) {
            }
        } while (to_next());
        if (next_string_ != strings_.size()) refuse_string(strings_[next_string_].span);
        return std::move(tree_);
    }

private:
    struct Open {
        std::uint32_t index;
        std::uint32_t depth;
    };

    [[noreturn]] static void refuse_string(Span span) {
        throw Failure{Failure::Kind::unparsed, "it is not clear where this string ends", span};
    }

    /// Adds a node, and says whether the cursor went down into it.
    bool enter(TSNode node) {
        const Meaning& meaning = meanings_[ts_node_symbol(node)];
        if (!meaning.is_node) {
            Node& parent = tree_[open_.back().index];
            parent.is_async |= meaning.is_async;
            if (parent.kind == Kind::binary || parent.kind == Kind::augmented_assignment) {
                parent.operation = meaning.operation;
            }
            return false;
        }
        if (!meaning.kind) {
            throw Failure{Failure::Kind::unparsed, fmt::format("this syntax ({}) is not read", ts_node_type(node)),
                          span_of(node)};
        }
        const Open entry{static_cast<std::uint32_t>(tree_.size()), depth_of_next(node)};
        tree_.push_back({.kind = *meaning.kind, .span = span_of(node)});
        if (*meaning.kind == Kind::string && !enter_string()) return false;
        if (*meaning.kind == Kind::string_text) tree_.back().style = tree_[open_.back().index].style;
        if (*meaning.kind == Kind::name || !cursor_.to_first_child()) return false;
        open_.push_back(entry);
        return true;
    }

    [[nodiscard]] std::uint32_t depth_of_next(TSNode node) const {
        if (open_.empty()) return 0;
        const Open& parent = open_.back();
        if (parent.index + 1 == tree_.size() && is_chain(tree_.back().kind)) return parent.depth;
        if (parent.depth == max_tree_depth) {
            throw Failure{Failure::Kind::bad_input, fmt::format("syntax is nested more than {} deep", max_tree_depth),
                          span_of(node)};
        }
        return parent.depth + 1;
    }

    /// Completes the string that was just added, unless it is an f-string, whose parts are still to be walked.
    bool enter_string() {
        Node& node = tree_.back();
        if (next_string_ == strings_.size() || strings_[next_string_].span != node.span) refuse_string(node.span);
        const Masked::String& string = strings_[next_string_++];
        node.style = string.style;
        if (string.style.is_formatted) return true;
        node.size = 2;
        tree_.push_back({.kind = Kind::string_text, .style = string.style, .span = string.body});
        return false;
    }

    /// Moves past the cursor's node, closing each parent that it ends.
    bool to_next() {
        while (!open_.empty()) {
            if (cursor_.to_next_sibling()) return true;
            cursor_.to_parent();
            const std::uint32_t index = open_.back().index;
            tree_[index].size = static_cast<std::uint32_t>(tree_.size()) - index;
            open_.pop_back();
        }
        return false;
    }

    Cursor cursor_;
    std::span<const Meaning> meanings_;
    std::span<const Masked::String> strings_;
    std::size_t next_string_ = 0;
    std::vector<Open> open_;
    Tree tree_;
};

}  // namespace

std::variant<Tree, Failure> parse(std::string_view source) {
    if (auto failure = check_input(source, max_python_size)) return std::move(*failure);
    auto scanned = mask(source);
    if (auto* failure = std::get_if<Failure>(&scanned)) return std::move(*failure);
    const Masked& masked = std::get<Masked>(scanned);

    const auto parsed = parser::Tree::parse(Grammar::python, masked.text, start_deadline());
    if (!parsed) return Failure{Failure::Kind::unparsed, "reading it takes too long", {}};
    if (ts_node_has_error(parsed->root())) {
        // The grammar alone may be wrong about what is valid, but not together with the scanner.
        if (masked.slip) return Failure{Failure::Kind::invalid, "this is not valid Python", *masked.slip};
        return first_syntax_error(parsed->root());
    }
    try {
        return Flattener{parsed->root(), masked}.flatten();
    } catch (Failure& failure) {
        return std::move(failure);
    }
}

}  // namespace stockade::parser::python
