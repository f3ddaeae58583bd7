#pragma once

#include <chrono>
#include <memory>
#include <optional>
#include <string_view>

#include <tree_sitter/api.h>

/// Owners for tree-sitter's objects. Only the parser's own sources can include this.
namespace stockade::parser {

enum class Grammar { bash, python };

using Deadline = std::chrono::steady_clock::time_point;

/// The deadline for a whole input whose parse starts now.
Deadline start_deadline();

class Tree {
public:
    /// Nothing if the deadline passed. The tree may hold ERROR and MISSING nodes; it does not refer to `text`.
    static std::optional<Tree> parse(Grammar grammar, std::string_view text, Deadline deadline);

    [[nodiscard]] TSNode root() const { return ts_tree_root_node(tree_.get()); }

private:
    explicit Tree(TSTree* tree) : tree_{tree, ts_tree_delete} {}

    std::unique_ptr<TSTree, void (*)(TSTree*)> tree_;
};

/// Walks a tree of any depth without recursion. It must not outlive the tree.
class Cursor {
public:
    explicit Cursor(TSNode root) : cursor_{ts_tree_cursor_new(root)} {}
    Cursor(const Cursor&) = delete;
    Cursor& operator=(const Cursor&) = delete;
    ~Cursor() { ts_tree_cursor_delete(&cursor_); }

    [[nodiscard]] TSNode node() const { return ts_tree_cursor_current_node(&cursor_); }

    /// The name of the field that the node fills in its parent, or empty.
    [[nodiscard]] std::string_view field() const;

    /// Each returns false, and stays where it is, if there is no such node.
    bool to_first_child() { return ts_tree_cursor_goto_first_child(&cursor_); }
    bool to_next_sibling() { return ts_tree_cursor_goto_next_sibling(&cursor_); }
    bool to_parent() { return ts_tree_cursor_goto_parent(&cursor_); }

private:
    TSTreeCursor cursor_;
};

}  // namespace stockade::parser
