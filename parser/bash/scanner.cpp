#include "parser/bash/scanner.hpp"

#include <array>
#include <utility>

#include "parser/bash/commands.hpp"
#include "parser/bash/conditional.hpp"
#include "parser/bash/expansions.hpp"

namespace stockade::parser::bash {
namespace {

using Kind = Token::Kind;

/// tree-sitter gets the top-level statements in pieces of about this many tokens, so that its tree stays small.
constexpr std::size_t piece_tokens = 512;
constexpr std::size_t max_statement_tokens = 200'000;

/// A keyword that goes on with, or ends, a compound command whose latest keyword is one of `follows`.
struct Continuation {
    Kind kind;
    std::array<Kind, 2> follows;
    bool closes;
};

constexpr auto continuations = std::to_array<Continuation>({
    {Kind::then_word, {Kind::if_word, Kind::elif_word}, false},
    {Kind::elif_word, {Kind::then_word, Kind::then_word}, false},
    {Kind::else_word, {Kind::then_word, Kind::then_word}, false},
    {Kind::fi_word, {Kind::then_word, Kind::else_word}, true},
    {Kind::do_word, {Kind::while_word, Kind::while_word}, false},
    {Kind::done_word, {Kind::do_word, Kind::do_word}, true},
    {Kind::close_brace, {Kind::open_brace, Kind::for_word}, true},
    {Kind::esac_word, {Kind::case_word, Kind::case_word}, true},
});

/// What came last, which decides what is a reserved word and what may follow.
enum class After {
    separator,  ///< Also the start of a script or of a case item: a command may follow.
    keyword,    ///< Also `&&` and `||`: a command must follow.
    pipe,
    prefix,  ///< `!` or `time`
    function_header,
    command,
    compound,  ///< Redirections or a closing keyword may follow.
    case_item,
};

/// Turns a script into a skeleton. It rejects what bash's grammar does, since tree-sitter's accepts more, and recovers
/// from errors in unbounded time and space.
class Scanner {
public:
    Scanner(Reader& in, ScriptEnd end) : in_{in}, end_{end}, commands_{in, skeleton_.drafts, end} {}

    Script scan() && {
        const std::size_t origin = in_.position();
        for (skip_blanks(); !at_end(); skip_blanks()) {
            scan_token();
            const bool between_statements = after_ == After::separator && open_.empty();
            if (between_statements && skeleton_.tokens.size() >= piece_tokens && !commands_.has_open_here_documents()) {
                build(skeleton_, script_, in_.context().deadline);
            }
        }
        finish(origin);
        build(skeleton_, script_, in_.context().deadline);
        return std::move(script_);
    }

private:
    struct OpenCompound {
        Kind latest;  ///< Its latest keyword; `for_word` in a loop whose body is in braces.
        std::size_t draft;
    };

    void skip_blanks() {
        in_.skip_blanks();
        start_ = in_.position();
    }

    [[nodiscard]] bool at_end() const {
        return in_.peek() == '\0' || (in_.peek() == ')' && end_ == ScriptEnd::parenthesis && open_.empty());
    }

    void finish(std::size_t origin) {
        if (!open_.empty()) refuse("this is never closed", skeleton_.drafts[open_.back().draft].command.span);
        if (after_ == After::prefix) add_absent_command();
        end_list();
        if (end_ == ScriptEnd::text) return commands_.read_here_documents();
        if (in_.take().empty()) in_.refuse("this parenthesis is never closed", origin - 1);
        if (commands_.has_open_here_documents()) {
            in_.refuse("a here-document must end before the `)` of its substitution", origin - 1);
        }
    }

    [[noreturn]] void refuse_token() {
        in_.seek(start_);
        in_.refuse_next();
    }

    void emit(Kind kind, std::size_t payload = 0) {
        if (skeleton_.tokens.size() == max_statement_tokens) {
            refuse("one statement has more than the limit of 200,000 commands and operators", in_.span_from(start_),
                   Failure::Kind::bad_input);
        }
        skeleton_.tokens.push_back({kind, static_cast<std::uint32_t>(payload), in_.span_from(start_)});
    }

    [[nodiscard]] bool after_command() const { return after_ == After::command || after_ == After::compound; }
    [[nodiscard]] bool is_inside(Kind latest) const { return !open_.empty() && open_.back().latest == latest; }

    void scan_token() {
        if (in_.peek() == '\n') return scan_newline();
        if (after_ == After::case_item) return scan_case_item();
        if (is_any(in_.peek(), ";&|)") && !at_redirection(in_)) return scan_operator();
        if (after_ != After::command && scan_continuation()) return;
        if (after_command()) {
            commands_.read_trailing_redirection(latest_draft_);
            after_ = After::command;
        } else if (!scan_compound()) {
            if (after_ == After::function_header) in_.refuse_next("a function's body");
            if (!scan_prefix()) scan_simple_command();
        }
    }

    void scan_newline() {
        if (after_ == After::prefix) add_absent_command();
        if (after_command()) end_list();
        commands_.read_newline();
    }

    /// Ends the last statement, as the skeleton needs even where bash does not.
    void end_list() {
        if (after_command()) {
            emit(Kind::semicolon);
        } else if (after_ != After::separator) {
            refuse_token();
        }
        after_ = After::separator;
    }

    void scan_operator() {
        if (in_.accept(";;&") || in_.accept(";&")) return end_case_item(Kind::item_fallthrough);
        if (in_.accept(";;")) return end_case_item(Kind::item_end);
        if (in_.accept(")")) {
            if (!is_inside(Kind::open_paren)) refuse_token();
            end_list();
            return close_compound(Kind::close_paren);
        }
        if (after_ == After::prefix && in_.sees(";")) add_absent_command();
        if (!after_command()) refuse_token();
        if (in_.accept(";")) return end_list();
        if (in_.accept("&&")) return add_operator(Kind::and_if, Feature::and_or, After::keyword);
        if (in_.accept("||")) return add_operator(Kind::or_if, Feature::and_or, After::keyword);
        if (in_.accept("&")) return add_operator(Kind::ampersand, Feature::background, After::separator);
        in_.accept("|");
        if (in_.accept("&")) pipe_errors_too();
        add_operator(Kind::pipe, Feature::pipeline, After::pipe);
    }

    void add_operator(Kind kind, Feature feature, After after) {
        emit(kind);
        in_.note(feature, start_);
        after_ = after;
    }

    /// `a |& b` is short for `a 2>&1 | b`.
    void pipe_errors_too() {
        const Span span = in_.span_from(start_);
        Redirection redirection{Redirection::Kind::duplicate_output, 2, {}, {{}, span}, span};
        append_literal(redirection.target, "1", false);
        skeleton_.drafts[latest_draft_].command.redirections.push_back(std::move(redirection));
    }

    bool scan_continuation() {
        if (!is_any(in_.peek(), "tefd}")) return false;
        for (const Continuation& next : continuations) {
            if (!in_.accept_word(spelling(next.kind))) continue;
            if (!is_inside(next.follows[0]) && !is_inside(next.follows[1])) refuse_token();
            end_list();
            if (next.kind == Kind::esac_word) emit(Kind::item_end);
            if (next.closes) {
                close_compound(is_inside(Kind::for_word) ? Kind::done_word : next.kind);
            } else {
                continue_compound(next.kind);
            }
            return true;
        }
        return false;
    }

    /// Starts a draft, which takes the prefixes before it.
    Command& add_command(Kind first_token) {
        latest_draft_ = skeleton_.drafts.size();
        emit(first_token, latest_draft_);
        Draft& draft = skeleton_.drafts.emplace_back();
        draft.negated = std::exchange(negated_, false);
        draft.function = std::exchange(function_, std::nullopt);
        draft.command.span = in_.span_from(start_);
        return draft.command;
    }

    void add_absent_command() {
        add_command(Kind::command);
        skeleton_.drafts.back().is_absent = true;
        after_ = After::command;
    }

    Command& open_compound(Kind keyword, Feature feature) {
        in_.context().enter(in_.span_from(start_));
        in_.note(feature, start_);
        Command& command = add_command(keyword);
        open_.push_back({keyword, latest_draft_});
        after_ = After::keyword;
        return command;
    }

    void continue_compound(Kind keyword) {
        emit(keyword);
        open_.back().latest = keyword;
        after_ = After::keyword;
    }

    void close_compound(Kind keyword) {
        emit(keyword);
        latest_draft_ = open_.back().draft;
        skeleton_.drafts[latest_draft_].command.span.end = in_.span_from(start_).end;
        open_.pop_back();
        in_.context().leave();
        after_ = After::compound;
    }

    bool scan_compound() {
        if (!is_any(in_.peek(), "({[iwufsc")) return false;
        if (in_.sees("((") || in_.sees_word("[[")) {
            scan_test();
        } else if (in_.accept("(")) {
            open_compound(Kind::open_paren, Feature::subshell).node = Subshell{};
        } else if (in_.accept_word("{")) {
            open_compound(Kind::open_brace, Feature::group).node = Group{};
        } else if (in_.accept_word("if")) {
            open_compound(Kind::if_word, Feature::if_command).node = If{};
        } else if (const bool is_until = in_.accept_word("until"); is_until || in_.accept_word("while")) {
            open_compound(Kind::while_word, Feature::while_loop).node = While{is_until, {}, {}};
        } else if (const bool is_select = in_.accept_word("select"); is_select || in_.accept_word("for")) {
            scan_loop_header(is_select);
        } else if (in_.accept_word("case")) {
            Command& command = open_compound(Kind::case_word, Feature::case_command);
            command.node = commands_.read_case_header();
            emit(Kind::word);
            emit(Kind::in_word);
            after_ = After::case_item;
        } else {
            return false;
        }
        return true;
    }

    /// `(( ))` or `[[ ]]`
    void scan_test() {
        Command& command = add_command(Kind::command);
        if (in_.accept("[[")) {
            command.node = read_conditional(in_);
            commands_.refuse_lines_before_here_document(start_);
            in_.note(Feature::conditional, start_);
        } else {
            command.node = Arithmetic{read_arithmetic(in_)};
        }
        command.span = in_.span_from(start_);
        in_.note_bashism(start_);
        after_ = After::compound;
    }

    void scan_loop_header(bool is_select) {
        if (is_select) in_.note_bashism(start_);
        commands_.read_loop_header(open_compound(Kind::for_word, Feature::for_loop), is_select);
        emit(Kind::word);
        emit(Kind::semicolon);
        if (in_.accept_word("{")) return emit(Kind::do_word);
        if (!in_.accept_word("do")) in_.refuse_next("`do`");
        continue_compound(Kind::do_word);
    }

    void scan_case_item() {
        if (in_.accept_word("esac")) return close_compound(Kind::esac_word);
        skeleton_.patterns.push_back(commands_.read_patterns());
        emit(Kind::patterns, skeleton_.patterns.size() - 1);
        emit(Kind::close_paren);
        after_ = After::separator;
    }

    void end_case_item(Kind terminator) {
        if (!is_inside(Kind::case_word)) refuse_token();
        end_list();
        emit(terminator);
        after_ = After::case_item;
    }

    /// The other reserved words that can start a command.
    bool scan_prefix() {
        if (in_.sees_word("!")) {
            if (after_ == After::pipe) refuse_token();
            refuse_ambiguous_negation(in_);
            in_.accept("!");
            in_.note(Feature::negation, start_);
            negated_ = !negated_;
            after_ = After::prefix;
        } else if (after_ != After::pipe && in_.accept_word("time")) {
            scan_time_options();
        } else if (in_.accept_word("function")) {
            in_.note_bashism(start_);
            scan_function_header(expect_word(in_, Groups::none));
        } else if (in_.accept_word("coproc")) {
            in_.refuse("coproc is not supported", start_);
        } else if (in_.sees_word("in") || in_.sees_word("]]")) {
            refuse_token();
        } else {
            return false;
        }
        return true;
    }

    void scan_time_options() {
        in_.note(Feature::time, start_);
        for (const std::string_view option : {"-p", "--"}) {
            in_.skip_blanks();
            in_.accept_word(option);
        }
        in_.skip_blanks();
        // A POSIX shell runs the program `time`, which has more options.
        if (in_.peek() == '-') in_.note_bashism(start_);
        after_ = After::prefix;
    }

    void scan_simple_command() {
        Command& command = add_command(Kind::command);
        commands_.read_simple_command(latest_draft_);
        after_ = After::command;

        const std::size_t end = in_.position();
        in_.skip_blanks();
        if (in_.peek() != '(') return;
        auto& simple = std::get<SimpleCommand>(command.node);
        if (simple.arguments.size() != 1 || !simple.assignments.empty() || !command.redirections.empty()) {
            in_.refuse_next();
        }
        // It was a function's name.
        const Word name = std::get<Word>(std::move(simple.arguments.front()));
        negated_ = skeleton_.drafts.back().negated;
        skeleton_.drafts.pop_back();
        skeleton_.tokens.pop_back();
        in_.seek(end);
        if (!scan_function_header(name)) in_.refuse_next();
    }

    /// Starts after the name. Returns whether `()` followed.
    bool scan_function_header(const Word& name) {
        const std::string_view text = plain_text(name);
        if (text.empty() || (ends_in_extglob_operator(text) && in_.sees("("))) {
            refuse("this is not a plain function name, nor a command", name.span);
        }
        function_ = Draft::FunctionHeader{std::string{text}, in_.span_from(start_).start};
        in_.note(Feature::function, start_);
        after_ = After::function_header;

        in_.skip_blanks();
        const std::size_t end = in_.position();
        if (in_.accept("(")) {
            in_.skip_blanks();
            if (in_.accept(")")) return true;
        }
        in_.seek(end);
        return false;
    }

    Reader& in_;
    ScriptEnd end_;
    Skeleton skeleton_;
    CommandReader commands_;
    Script script_;

    After after_ = After::separator;
    std::size_t start_ = 0;  ///< Of the token being scanned.
    std::vector<OpenCompound> open_;
    std::size_t latest_draft_ = 0;
    bool negated_ = false;
    std::optional<Draft::FunctionHeader> function_;
};

}  // namespace

Script scan_script(Reader& in) {
    return Scanner{in, ScriptEnd::text}.scan();
}

Script scan_substitution(Reader& in) {
    return Scanner{in, ScriptEnd::parenthesis}.scan();
}

}  // namespace stockade::parser::bash
