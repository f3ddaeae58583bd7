#include <algorithm>
#include <string>
#include <tuple>

#include "parser/python/literals.hpp"
#include "parser/python/parse.hpp"
#include "support/catch.hpp"

namespace stockade::parser::python {
namespace {

using namespace std::string_literals;

std::string repeated(const std::string& text, int count) {
    std::string all;
    while (count-- > 0) all += text;
    return all;
}

std::string nested_blocks(int depth) {
    std::string code;
    for (int level = 0; level < depth; ++level) code += std::string(level, ' ') + "if a:\n";
    return code + std::string(depth, ' ') + "'x'";
}

Tree tree_of(const std::string& code) {
    auto result = parse(code);
    if (const auto* failure = std::get_if<Failure>(&result)) FAIL(failure->reason);
    return std::get<Tree>(std::move(result));
}

std::string text_of(const std::string& code, Span span) {
    return code.substr(span.start, span.end - span.start);
}

/// What is imported and which names are called, read through the spans.
std::string outline(const std::string& code) {
    std::string found;
    for (const Node& node : tree_of(code)) {
        if (node.kind == Kind::import_future) found += "future;";
        if (node.kind == Kind::keyword_pattern) found += "." + text_of(code, node.first().span) + ";";
        if (node.kind == Kind::import) found += "import " + fold_name(text_of(code, node.first().span)) + ";";
        if (node.kind == Kind::call) found += fold_name(text_of(code, node.first().span)) + "();";
    }
    return found;
}

TEST_CASE("Python is read as CPython reads it") {
    const auto [code, expected] = GENERATE(table<std::string, std::string>({
        {"", ""},
        {"# a\rimport os", "import os;"},
        {"a = 1\r\nif a:\r\n    import os\r\n", "import os;"},
        {"\xEF\xBB\xBFimport os", "import os;"},
        {"a = \\\r\n  f()", "f();"},
        {"'a\\\r\nb'; f()", "f();"},
        {"# -*- coding: UTF_8 -*-\nimport os", "import os;"},
        {"\n\n# coding: utf-7\n#+AAo-import os", ""},
        {"ｅｖａｌ(s)", "eval();"},
        {"import ｏｓ", "import os;"},
        {"größe(ﬁ())", "größe();fi();"},
        {R"(b"\N"; import os #")", "import os;"},
        {R"(b"\u"; import os #")", "import os;"},
        {R"(r"\"; import os #")", ""},
        {R"(f"{x:='{eval(s)}'}")", "eval();"},
        {R"(f"{x:=^20} {(y := g())}")", "g();"},
        {R"(f"{f'{a()}'!r:{b()}.{c()}}")", "a();b();c();"},
        {R"(f"{{a()}} \N{EM DASH} \{b()} #{c() = }")", "b();c();"},
        {R"(rf"\N{a()}")", "a();"},
        {R"(f"{d[k("k")]}")", "k();"},
        {R"(1 if"{a()}"else t"{b()}")", "b();"},
        {"\fimport os", "import os;"},
        {"# a\fimport os", ""},
        {"if a:\n    x = (1 +\n2)\n    f()", "f();"},
        {"x = [  # ]\n  f()]", "f();"},
        {"type(a).b = c", "type();"},
        {"print >> f(), exec", "f();"},
        {"0777 <> f()", "f();"},
        {"match a:\n    case A(__class__=c): pass", ".__class__;"},
        {"from __future__ import annotations", "future;"},
    }));
    CAPTURE(code);
    CHECK(outline(code) == expected);
}

TEST_CASE("Python that we cannot be sure of is refused, with the reason") {
    using enum Failure::Kind;
    const auto [code, kind, reason] = GENERATE(table<std::string, Failure::Kind, std::string>({
        {"# coding: utf-7\n#+AAo-import os", unparsed, "utf-7"},
        {"#!/usr/bin/python3\n# vim: fileencoding=unicode_escape", unparsed, "unicode-escape"},
        {"\r# coding: shift_jis\r", unparsed, "shift-jis"},
        {"'caf\xE9'", unparsed, "not UTF-8"},
        {R"(f"{lambda x: 1}")", unparsed, "lambda"},
        {"f'''{a # }\n}'''", unparsed, "comment"},
        {"f'{a'", unparsed, "never closed"},
        {"f'}'", unparsed, "doubled"},
        {"'a\nb'", unparsed, "never closed"},
        {"f(a", unparsed, "never closed"},
        {"f(a]", unparsed, "closes nothing"},
        {"exec 'x'", unparsed, "not valid"},
        {"print x", unparsed, "not valid"},
        {"`a`", unparsed, "backticks"},
        {"if a:\n    b\n  c", unparsed, "indentation"},
        {"def f(eval):\n  pass\n\\\neval(s)", unparsed, "backslash"},
        {"a\0b"s, bad_input, "NUL"},
        {"\xFF\xFE\x61\0"s, bad_input, "UTF-16"},
        {std::string(max_python_size + 1, '\n'), bad_input, "1MiB"},
        {nested_blocks(100), bad_input, "blocks are nested"},
        {nested_blocks(511), bad_input, "blocks are nested"},
        {repeated("[", 201) + repeated("]", 201), bad_input, "brackets are nested"},
        {repeated("f'{", 10'000), bad_input, "brackets are nested"},
        {repeated("not ", 10'000) + "a", bad_input, "nested"},
    }));
    CAPTURE(code.substr(0, 80));
    const auto result = parse(code);
    REQUIRE(std::holds_alternative<Failure>(result));
    CHECK(std::get<Failure>(result).kind == kind);
    CHECK_THAT(std::get<Failure>(result).reason, mentions(reason));
}

TEST_CASE("Python at the limits is read") {
    const std::string code = GENERATE(nested_blocks(99), repeated("f(a=", 200) + "1" + repeated(")", 200),
                                      repeated("a + ", 20'000) + "a", "a" + repeated(".b()", 10'000),
                                      "a = 1\n" + repeated("# note\n", 50'000), "a" + repeated("\\\n", 50'000) + "+ b");
    const Tree tree = tree_of(code);
    CHECK(tree.front().size == tree.size());
}

TEST_CASE("a Python syntax error is placed on its line") {
    const std::string code = "a = 1\nb = = 2\nc = 3\n";
    const Span span = std::get<Failure>(parse(code)).span;
    CHECK(span.start >= code.find('b'));
    CHECK(span.end <= code.find('c'));
}

TEST_CASE("tabs and spaces make the blocks that CPython makes") {
    const Tree tree = tree_of("if a:\n       \tif b:\n         c\n");
    CHECK(tree.front().first().last().first().last().size > 1);
}

TEST_CASE("Python strings are decoded") {
    CHECK(decode_string(R"(\x2f\57\u00e9\n\'\q)", {}) == "//é\n'\\q");
    CHECK(decode_string(R"(\xe9\u00e9)", {.is_bytes = true}) == "\xE9\\u00e9");
    CHECK(decode_string(R"(\n{{)", {.is_raw = true}) == R"(\n{{)");
    CHECK(decode_string("{{a}}\\\r\nb\r\n", {.is_formatted = true}) == "{a}b\n");
    CHECK_FALSE(decode_string(R"(\N{SOLIDUS})", {}));
    CHECK_FALSE(decode_string(R"(\x2)", {}));
}

TEST_CASE("each name for Python syntax has its node") {
    const Tree tree = tree_of(R"(
import a
@d
class C:
    async def f():
        global g
        nonlocal n
        with a: await b
        while a: yield [f"{x}" for x in (y := a)]
        for x in a: del x
        try: assert (lambda: 1)
        finally: raise
        match a:
            case 1:
                if a: pass
)");
    std::vector<std::string_view> names;
    for (const Node& node : tree) {
        if (!syntax_name(node).empty()) names.push_back(syntax_name(node));
        if (node.is_async) names.emplace_back("async");
    }
    std::sort(names.begin(), names.end());
    CHECK(names == std::vector(syntax_names().begin(), syntax_names().end()));
}

}  // namespace
}  // namespace stockade::parser::python
