#include <algorithm>
#include <cstdio>
#include <set>
#include <string>

#include "base/text.hpp"
#include "parser/python/literals.hpp"
#include "parser/python/parse.hpp"
#include "rules/python/actions.hpp"
#include "support/catch.hpp"

namespace stockade::rules::python {
namespace {

using parser::python::Kind;
using parser::python::Node;
using Names = std::multiset<std::string>;

std::string ask_cpython() {
    const std::string command = "python3 " + base::shell_quote(STOCKADE_PYTHON_ORACLE) + " 1 2500";
    FILE* pipe = ::popen(command.c_str(), "r");
    REQUIRE(pipe != nullptr);
    std::string records;
    for (int byte = std::getc(pipe); byte != EOF; byte = std::getc(pipe)) records += static_cast<char>(byte);
    REQUIRE(::pclose(pipe) == 0);
    return records;
}

std::string take(std::string_view& rest, std::size_t size) {
    std::string taken{rest.substr(0, size)};
    rest.remove_prefix(size);
    return taken;
}

std::size_t take_number(std::string_view& rest) {
    return std::stoul(take(rest, rest.find('\n') + 1));
}

Names take_names(std::string_view& rest) {
    const std::string line = take(rest, rest.find('\n') + 1);
    Names names;
    for (const std::string_view name : base::split(line, " \n")) names.emplace(name);
    return names;
}

Names called_names(const std::string& code) {
    const auto tree = std::get<parser::python::Tree>(parser::python::parse(code));
    Names names;
    for (const Node& node : tree) {
        if (node.kind != Kind::call) continue;
        const Node* callee = &node.first();
        while (callee->kind == Kind::parentheses || callee->kind == Kind::star || callee->kind == Kind::attribute) {
            callee = &callee->last();
        }
        names.insert(parser::python::fold_name(code.substr(callee->span.start, callee->span.end - callee->span.start)));
    }
    return names;
}

TEST_CASE("every import and call that CPython sees is found, or the code is unparsed") {
    const std::string records = ask_cpython();
    int programs = 0;
    int unparsed = 0;
    for (std::string_view rest = records; !rest.empty(); ++programs) {
        const Names imports = take_names(rest);
        const Names calls = take_names(rest);
        const std::size_t evals = take_number(rest);
        const std::string code = take(rest, take_number(rest));
        CAPTURE(code.substr(0, 2000));

        const auto result = summarize(Value{code}, {});
        if (std::holds_alternative<parser::Failure>(result)) {
            ++unparsed;
            continue;
        }
        const Names found = called_names(code);
        CAPTURE(calls, found);
        CHECK(std::includes(found.begin(), found.end(), calls.begin(), calls.end()));

        const auto& actions = std::get<Summary>(result).actions;
        const auto count = [&](Action::Kind kind, std::string_view subject) {
            const auto is_it = [&](const Action& action) { return action.kind == kind && action.subject == subject; };
            return static_cast<std::size_t>(std::count_if(actions.begin(), actions.end(), is_it));
        };
        CHECK(count(Action::Kind::dynamic_code, "eval") >= evals);
        for (const std::string& module : imports) CHECK(count(Action::Kind::import, module) >= imports.count(module));
    }
    CHECK(programs > 1000);
    CHECK(unparsed < programs / 20);
}

}  // namespace
}  // namespace stockade::rules::python
