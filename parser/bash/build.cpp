#include "parser/bash/skeleton.hpp"

namespace stockade::parser::bash {
namespace {

using Kind = Token::Kind;

/// Fills in the bodies of the drafts, each within the extent that tree-sitter gave its command.
class Builder {
public:
    Builder(Skeleton& skeleton, std::vector<Node> nodes) : skeleton_{skeleton}, nodes_{std::move(nodes)} {}

    void build_all(Script& script) {
        add_statements(script);
        if (next_ != nodes_.size()) disagree();
    }

private:
    [[noreturn]] void disagree() const {
        refuse_disagreement(skeleton_.tokens[std::min(next_, nodes_.size() - 1)].span);
    }

    [[nodiscard]] bool at_command() const { return next_ < nodes_.size() && nodes_[next_].kind != Node::Kind::none; }

    bool accept(Kind kind) {
        if (next_ == nodes_.size() || skeleton_.tokens[next_].kind != kind) return false;
        ++next_;
        return true;
    }

    /// Returns the token's payload.
    std::uint32_t expect(Kind kind) {
        if (!accept(kind)) disagree();
        return skeleton_.tokens[next_ - 1].payload;
    }

    /// Lists are flat in the nodes, and are grouped here by the operators that the source really has.
    void add_statements(Script& script) {
        while (at_command()) {
            Statement& statement = script.emplace_back();
            for (auto condition = Pipeline::Condition::always;;) {
                add_pipeline(statement, condition);
                if (accept(Kind::and_if)) {
                    condition = Pipeline::Condition::on_success;
                } else if (accept(Kind::or_if)) {
                    condition = Pipeline::Condition::on_failure;
                } else {
                    break;
                }
            }
            statement.in_background = accept(Kind::ampersand);
            if (!statement.in_background) expect(Kind::semicolon);
        }
    }

    void add_pipeline(Statement& statement, Pipeline::Condition condition) {
        Pipeline& pipeline = statement.pipelines.emplace_back();
        pipeline.condition = condition;
        do {
            Draft& draft = complete_command();
            pipeline.negated = pipeline.negated || draft.negated;
            if (draft.function) {
                pipeline.commands.push_back(make_function(*draft.function, std::move(draft.command)));
            } else if (!draft.is_absent) {
                pipeline.commands.push_back(std::move(draft.command));
            }
        } while (accept(Kind::pipe));
    }

    static Command make_function(const Draft::FunctionHeader& header, Command body) {
        const Span span{header.start, body.span.end};
        Function function{header.name, Script(1)};
        function.body.front().pipelines.emplace_back().commands.push_back(std::move(body));
        return {std::move(function), {}, span};
    }

    Draft& complete_command() {
        if (!at_command()) disagree();
        const Node node = nodes_[next_];
        Draft& draft = skeleton_.drafts[expect(first_token(node.kind))];
        if (node.kind != Node::Kind::command) std::visit([this](auto& command) { fill(command); }, draft.command.node);
        if (next_ != node.end) disagree();
        return draft;
    }

    static Kind first_token(Node::Kind kind) {
        switch (kind) {
            case Node::Kind::subshell: return Kind::open_paren;
            case Node::Kind::group: return Kind::open_brace;
            case Node::Kind::if_command: return Kind::if_word;
            case Node::Kind::while_loop: return Kind::while_word;
            case Node::Kind::for_loop: return Kind::for_word;
            case Node::Kind::case_command: return Kind::case_word;
            default: return Kind::command;
        }
    }

    void fill_until(Script& script, Kind closer) {
        add_statements(script);
        expect(closer);
    }

    void fill_loop_body(Script& body) {
        for (const Kind kind : {Kind::word, Kind::semicolon, Kind::do_word}) expect(kind);
        fill_until(body, Kind::done_word);
    }

    void fill(Subshell& subshell) { fill_until(subshell.body, Kind::close_paren); }
    void fill(Group& group) { fill_until(group.body, Kind::close_brace); }
    void fill(For& loop) { fill_loop_body(loop.body); }
    void fill(ArithmeticFor& loop) { fill_loop_body(loop.body); }

    void fill(While& loop) {
        fill_until(loop.condition, Kind::do_word);
        fill_until(loop.body, Kind::done_word);
    }

    void fill(If& command) {
        do {
            If::Branch& branch = command.branches.emplace_back();
            fill_until(branch.condition, Kind::then_word);
            add_statements(branch.body);
        } while (accept(Kind::elif_word));
        if (accept(Kind::else_word)) add_statements(command.otherwise);
        expect(Kind::fi_word);
    }

    void fill(Case& command) {
        expect(Kind::word);
        expect(Kind::in_word);
        while (!accept(Kind::esac_word)) {
            if (at_command()) disagree();
            Case::Item& item = command.items.emplace_back();
            item.patterns = std::move(skeleton_.patterns[expect(Kind::patterns)]);
            expect(Kind::close_paren);
            add_statements(item.body);
            item.falls_through = accept(Kind::item_fallthrough);
            if (!item.falls_through) expect(Kind::item_end);
        }
    }

    /// The other commands have no body.
    template <typename Other>
    void fill(Other& /*command*/) {
        disagree();
    }

    Skeleton& skeleton_;
    std::vector<Node> nodes_;
    std::size_t next_ = 0;
};

}  // namespace

void build(Skeleton& skeleton, Script& script, Deadline deadline) {
    if (skeleton.tokens.empty()) return;
    Builder{skeleton, nest(skeleton.tokens, deadline)}.build_all(script);
    skeleton.tokens.clear();
    skeleton.drafts.clear();
    skeleton.patterns.clear();
}

}  // namespace stockade::parser::bash
