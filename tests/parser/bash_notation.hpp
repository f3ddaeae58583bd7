#pragma once

#include <array>
#include <string>
#include <vector>

#include "parser/bash/parse.hpp"

namespace stockade::parser::bash {

/// Writes a syntax tree in a short form that shows its structure: a simple command is `[word word]`, quoted parts
/// are in `'...'`, an assignment's sign is `:=`, and every other command is `kind(...)`.
class Notation {
public:
    std::string text;
    std::vector<std::string> names;  ///< Of the simple commands, where the first word is literal.

    void add(const Script& script) {
        for (const Statement& statement : script) {
            if (&statement != &script.front()) text += "; ";
            for (const Pipeline& pipeline : statement.pipelines) add(pipeline);
            if (statement.in_background) text += " &";
        }
    }

    void add(const Word& word) {
        for (const Part& part : word.parts) {
            if (part.quoted) text += '\'';
            std::visit([this](const auto& node) { add(node); }, part.node);
            if (part.quoted) text += '\'';
        }
    }

private:
    void add(const char* literal) { text += literal; }
    void add(const std::string& literal) { text += literal; }
    void add(const Literal& literal) { text += literal.text; }
    void add(const CommandSubstitution& node) { put("$(", node.body, ")"); }
    void add(const ProcessSubstitution& node) { put(node.is_output ? ">(" : "<(", node.body, ")"); }
    void add(const Arithmetic& node) { put("math(", node.expression, ")"); }
    void add(const Subshell& node) { put("subshell(", node.body, ")"); }
    void add(const Group& node) { put("group(", node.body, ")"); }
    void add(const While& node) { put(node.is_until ? "until(" : "while(", node.condition, " do ", node.body, ")"); }
    void add(const ArithmeticFor& node) { put("for(math(", node.expressions, ") do ", node.body, ")"); }
    void add(const Function& node) { put("function(", node.name, " ", node.body, ")"); }
    void add(const Conditional& node) { put("test(", node.words, ")"); }
    void add(const ArrayElement& element) { put(element.subscript, element.value); }
    void add(const If::Branch& branch) { put(branch.condition, " then ", branch.body); }
    void add(const Case& node) { put("case(", node.subject, " in ", node.items, ")"); }
    void add(const Case::Item& item) { put(item.patterns, ": ", item.body, item.falls_through ? ";&" : ";;"); }
    void add(const If& node) { put("if(", node.branches, node.otherwise.empty() ? "" : " else ", node.otherwise, ")"); }

    void add(const Argument& argument) {
        std::visit([this](const auto& node) { add(node); }, argument);
    }

    void add(const std::optional<Word>& subscript) {
        if (subscript) put("[", *subscript, "]");
    }

    void add(const Parameter& node) {
        constexpr std::array prefixes{"", "length ", "indirect "};
        put("${", prefixes[static_cast<std::size_t>(node.prefix)], node.name, node.subscript);
        if (!node.operation.empty()) put(" ", node.operation);
        for (const Word& operand : node.operands) put(" ", operand);
        put("}");
    }

    void add(const Assignment& node) {
        put(node.name, node.subscript, node.appends ? "+:=" : ":=", node.value);
        if (node.array) put("(", *node.array, ")");
    }

    void add(const SimpleCommand& node) {
        put("[", node.assignments, node.assignments.empty() || node.arguments.empty() ? "" : " ", node.arguments, "]");
        if (node.arguments.empty()) return;
        std::string name;
        for (const Part& part : std::get<Word>(node.arguments.front()).parts) {
            if (!std::holds_alternative<Literal>(part.node)) return;
            name += std::get<Literal>(part.node).text;
        }
        names.push_back(name);
    }

    void add(const For& node) {
        put(node.is_select ? "select(" : "for(", node.variable);
        if (node.words) put(" in ", *node.words);
        put(" do ", node.body, ")");
    }

    void add(const Redirection& node) {
        constexpr std::array operators{"<", ">", ">>", "<>", "&>", "&>>", "<&", ">&", "<<", "<<<"};
        put(" ", node.descriptor ? std::to_string(*node.descriptor) : node.descriptor_variable,
            operators[static_cast<std::size_t>(node.kind)], node.target);
    }

    void add(const Pipeline& pipeline) {
        constexpr std::array conditions{"", " && ", " || "};
        put(conditions[static_cast<std::size_t>(pipeline.condition)], pipeline.negated ? "!" : "");
        for (const Command& command : pipeline.commands) {
            if (&command != &pipeline.commands.front()) text += '|';
            std::visit([this](const auto& node) { add(node); }, command.node);
            for (const Redirection& redirection : command.redirections) add(redirection);
        }
    }

    template <typename Item>
    void add(const std::vector<Item>& items) {
        for (const Item& item : items) put(&item == &items.front() ? "" : " ", item);
    }

    template <typename... Pieces>
    void put(const Pieces&... pieces) {
        (add(pieces), ...);
    }
};

}  // namespace stockade::parser::bash
