#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <variant>

#include "parser/python/syntax.hpp"
#include "parser/source.hpp"

namespace stockade::parser::python {

/// How deep a tree can be, not counting the links of chains (see is_chain). Whoever follows chains with a loop may
/// recurse on the rest.
constexpr std::size_t max_tree_depth = 1000;

/// Reads Python 3 as CPython reads it from a file. Spans count bytes of `source`, with its BOM and line ends.
/// A tree does not prove the code valid; but if CPython accepts the code, the tree hides none of it.
std::variant<Tree, Failure> parse(std::string_view source);

/// The names that a policy can list in `[python] deny_syntax`, sorted.
std::span<const std::string_view> syntax_names();

/// Which of syntax_names() a node is an instance of; empty for the rest. A node with `is_async` is "async" as well.
std::string_view syntax_name(const Node& node);

}  // namespace stockade::parser::python
