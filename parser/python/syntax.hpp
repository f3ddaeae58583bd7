#pragma once

#include <cstdint>
#include <vector>

#include "parser/source.hpp"

namespace stockade::parser::python {

/// The allowlist of syntax. A comment lists the children, where their order matters; keywords and punctuation are
/// not nodes.
enum class Kind : std::uint8_t {
    block,  ///< Statements; also the whole module.
    group,  ///< Any other node that only holds its children: an expression statement, a comparison.

    import,           ///< (dotted_name | aliased_import)...
    import_from,      ///< (dotted_name | relative_import), then as above or wildcard_import
    import_future,    ///< As `import`.
    aliased_import,   ///< dotted_name, name
    relative_import,  ///< A group that spans the dots, [dotted_name]
    wildcard_import,
    dotted_name,

    assignment,            ///< target, [annotation], [value]
    augmented_assignment,  ///< target, value
    return_statement,
    delete_statement,
    assert_statement,
    raise_statement,
    jump,  ///< `break` or `continue`.
    global,
    nonlocal,
    type_alias,
    if_statement,  ///< condition, block, (elif_clause | else_clause)...
    elif_clause,
    else_clause,
    for_statement,    ///< target, iterable, block, [else_clause]
    while_statement,  ///< condition, block, [else_clause]
    try_statement,    ///< block, (except_clause | else_clause | finally_clause)...
    except_clause,
    finally_clause,
    with_statement,
    match_statement,   ///< subject..., block of case_clause
    case_clause,       ///< pattern..., [if_clause], block
    pattern,           ///< Any part of a `case` pattern that holds others.
    keyword_pattern,   ///< The attribute's name, pattern
    function,          ///< name, [type_parameters], parameters, [annotation], block
    class_definition,  ///< name, [type_parameters], [arguments], block
    decorated,         ///< decorator..., (function | class_definition)
    decorator,
    parameters,
    typed_parameter,    ///< (name | star | double_star), annotation
    default_parameter,  ///< name, [annotation], value
    annotation,
    type_parameters,

    name,
    number,
    true_literal,
    false_literal,
    none,
    string,         ///< (string_text | field)...
    string_text,    ///< Still encoded: see decode_string().
    field,          ///< expression, [field_format]...
    field_format,   ///< `!r`, or `:spec` with the fields in it.
    concatenation,  ///< Adjacent strings.
    attribute,      ///< object, name
    subscript,      ///< object, index...
    slice,
    call,  ///< function, (arguments | comprehension)
    arguments,
    keyword_argument,  ///< name, value
    star,              ///< The grammar may bind it too tightly, reading `*f(x)` as `(*f)(x)`.
    double_star,
    binary,   ///< left, right
    boolean,  ///< left, right
    unary,
    conditional,  ///< value, condition, other value
    walrus,       ///< name, value
    as,           ///< value, target
    lambda,       ///< [parameters], body
    await,
    yield,
    parentheses,
    sequence,  ///< A list, tuple or set; also as a target.
    dictionary,
    pair,
    comprehension,  ///< element, (for_clause | if_clause)...
    for_clause,     ///< target, iterable...
    if_clause,
};

/// Whether nodes of this kind form chains through their first child, such as `a + b + c` and `a.b().c`.
constexpr bool is_chain(Kind kind) {
    return kind == Kind::binary || kind == Kind::boolean || kind == Kind::attribute || kind == Kind::subscript ||
           kind == Kind::call;
}

struct StringStyle {
    bool is_raw : 1 = false;
    bool is_bytes : 1 = false;
    bool is_formatted : 1 = false;
};

/// Nodes lie in one array, each followed by its descendants; they are only ever used by reference.
struct Node {
    class Iterator {
    public:
        explicit Iterator(const Node* node) : node_{node} {}
        const Node& operator*() const { return *node_; }
        Iterator& operator++() {
            node_ += node_->size;
            return *this;
        }
        bool operator==(const Iterator&) const = default;

    private:
        const Node* node_;
    };

    struct Range {
        const Node* from;
        const Node* to;

        [[nodiscard]] Iterator begin() const { return Iterator{from}; }
        [[nodiscard]] Iterator end() const { return Iterator{to}; }
    };

    Kind kind = Kind::group;
    char operation = 0;  ///< Of a binary node or an augmented assignment: '+', '%' or '/'; otherwise 0.
    bool is_async = false;
    StringStyle style;       ///< Of a string or its text.
    std::uint32_t size = 1;  ///< Itself and its descendants.
    Span span;

    [[nodiscard]] bool has_children() const { return size > 1; }
    [[nodiscard]] const Node& first() const { return this[1]; }
    [[nodiscard]] const Node& second() const { return (&first())[first().size]; }
    [[nodiscard]] Range children() const { return {this + 1, this + size}; }
    [[nodiscard]] Range children_after(const Node& child) const { return {&child + child.size, this + size}; }
    [[nodiscard]] const Node& last() const {
        const Node* found = this;
        for (const Node& child : children()) found = &child;
        return *found;
    }
};

/// Never empty: the first node is the module.
using Tree = std::vector<Node>;

}  // namespace stockade::parser::python
