#include "parser/python/grammar.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "parser/python/parse.hpp"

namespace stockade::parser::python {
namespace {

// Left out: Python 2's statements, and comments, escapes and joined lines, which masking removes.
constexpr std::pair<std::string_view, Kind> allowlist[] = {
    {"aliased_import", Kind::aliased_import},
    {"argument_list", Kind::arguments},
    {"as_pattern", Kind::as},
    {"as_pattern_target", Kind::parentheses},
    {"assert_statement", Kind::assert_statement},
    {"assignment", Kind::assignment},
    {"attribute", Kind::attribute},
    {"augmented_assignment", Kind::augmented_assignment},
    {"await", Kind::await},
    {"binary_operator", Kind::binary},
    {"block", Kind::block},
    {"boolean_operator", Kind::boolean},
    {"break_statement", Kind::jump},
    {"call", Kind::call},
    {"case_clause", Kind::case_clause},
    {"case_pattern", Kind::pattern},
    {"class_definition", Kind::class_definition},
    {"class_pattern", Kind::pattern},
    {"comparison_operator", Kind::group},
    {"complex_pattern", Kind::pattern},
    {"concatenated_string", Kind::concatenation},
    {"conditional_expression", Kind::conditional},
    {"constrained_type", Kind::group},
    {"continue_statement", Kind::jump},
    {"decorated_definition", Kind::decorated},
    {"decorator", Kind::decorator},
    {"default_parameter", Kind::default_parameter},
    {"delete_statement", Kind::delete_statement},
    {"dict_pattern", Kind::pattern},
    {"dictionary", Kind::dictionary},
    {"dictionary_comprehension", Kind::comprehension},
    {"dictionary_splat", Kind::double_star},
    {"dictionary_splat_pattern", Kind::double_star},
    {"dotted_name", Kind::dotted_name},
    {"elif_clause", Kind::elif_clause},
    {"ellipsis", Kind::group},
    {"else_clause", Kind::else_clause},
    {"except_clause", Kind::except_clause},
    {"expression_list", Kind::sequence},
    {"expression_statement", Kind::group},
    {"false", Kind::false_literal},
    {"finally_clause", Kind::finally_clause},
    {"float", Kind::number},
    {"for_in_clause", Kind::for_clause},
    {"for_statement", Kind::for_statement},
    {"format_expression", Kind::field},
    {"format_specifier", Kind::field_format},
    {"function_definition", Kind::function},
    {"future_import_statement", Kind::import_future},
    {"generator_expression", Kind::comprehension},
    {"generic_type", Kind::group},
    {"global_statement", Kind::global},
    {"identifier", Kind::name},
    {"if_clause", Kind::if_clause},
    {"if_statement", Kind::if_statement},
    {"import_from_statement", Kind::import_from},
    {"import_prefix", Kind::group},
    {"import_statement", Kind::import},
    {"integer", Kind::number},
    {"interpolation", Kind::field},
    {"keyword_argument", Kind::keyword_argument},
    {"keyword_pattern", Kind::keyword_pattern},
    {"keyword_separator", Kind::group},
    {"lambda", Kind::lambda},
    {"lambda_parameters", Kind::parameters},
    {"list", Kind::sequence},
    {"list_comprehension", Kind::comprehension},
    {"list_pattern", Kind::sequence},
    {"list_splat", Kind::star},
    {"list_splat_pattern", Kind::star},
    {"match_statement", Kind::match_statement},
    {"member_type", Kind::attribute},
    {"module", Kind::block},
    {"named_expression", Kind::walrus},
    {"none", Kind::none},
    {"nonlocal_statement", Kind::nonlocal},
    {"not_operator", Kind::unary},
    {"pair", Kind::pair},
    {"parameters", Kind::parameters},
    {"parenthesized_expression", Kind::parentheses},
    {"parenthesized_list_splat", Kind::parentheses},
    {"pass_statement", Kind::group},
    {"pattern_list", Kind::sequence},
    {"positional_separator", Kind::group},
    {"raise_statement", Kind::raise_statement},
    {"relative_import", Kind::relative_import},
    {"return_statement", Kind::return_statement},
    {"set", Kind::sequence},
    {"set_comprehension", Kind::comprehension},
    {"slice", Kind::slice},
    {"splat_pattern", Kind::pattern},
    {"splat_type", Kind::group},
    {"string", Kind::string},
    {"string_content", Kind::string_text},
    {"subscript", Kind::subscript},
    {"true", Kind::true_literal},
    {"try_statement", Kind::try_statement},
    {"tuple", Kind::sequence},
    {"tuple_pattern", Kind::sequence},
    {"type", Kind::annotation},
    {"type_alias_statement", Kind::type_alias},
    {"type_conversion", Kind::field_format},
    {"type_parameter", Kind::type_parameters},
    {"typed_default_parameter", Kind::default_parameter},
    {"typed_parameter", Kind::typed_parameter},
    {"unary_operator", Kind::unary},
    {"union_pattern", Kind::pattern},
    {"union_type", Kind::group},
    {"while_statement", Kind::while_statement},
    {"wildcard_import", Kind::wildcard_import},
    {"with_clause", Kind::group},
    {"with_item", Kind::group},
    {"with_statement", Kind::with_statement},
    {"yield", Kind::yield},
};
static_assert(std::is_sorted(std::begin(allowlist), std::end(allowlist)));

constexpr std::string_view names[] = {"assert", "async",    "await", "class",    "comprehension", "decorator",
                                      "del",    "f_string", "for",   "function", "global",        "if",
                                      "import", "lambda",   "match", "nonlocal", "raise",         "try",
                                      "walrus", "while",    "with",  "yield"};

}  // namespace

std::optional<Kind> kind_of(std::string_view grammar_name) {
    const auto* found = std::partition_point(std::begin(allowlist), std::end(allowlist),
                                             [&](const auto& entry) { return entry.first < grammar_name; });
    if (found == std::end(allowlist) || found->first != grammar_name) return std::nullopt;
    return found->second;
}

std::span<const std::string_view> syntax_names() {
    return names;
}

std::string_view syntax_name(const Node& node) {
    switch (node.kind) {
        case Kind::assert_statement: return "assert";
        case Kind::await: return "await";
        case Kind::class_definition: return "class";
        case Kind::comprehension: return "comprehension";
        case Kind::decorator: return "decorator";
        case Kind::delete_statement: return "del";
        case Kind::string: return node.style.is_formatted ? "f_string" : "";
        case Kind::for_statement: return "for";
        case Kind::function: return "function";
        case Kind::global: return "global";
        case Kind::if_statement:
        case Kind::conditional: return "if";
        case Kind::import:
        case Kind::import_from:
        case Kind::import_future: return "import";
        case Kind::lambda: return "lambda";
        case Kind::match_statement: return "match";
        case Kind::nonlocal: return "nonlocal";
        case Kind::raise_statement: return "raise";
        case Kind::try_statement: return "try";
        case Kind::walrus: return "walrus";
        case Kind::while_statement: return "while";
        case Kind::with_statement: return "with";
        case Kind::yield: return "yield";
        default: return "";
    }
}

}  // namespace stockade::parser::python
