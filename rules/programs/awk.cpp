#include <cctype>

#include "base/text.hpp"
#include "rules/programs/filter_script.hpp"
#include "rules/shell/expander.hpp"

namespace stockade::rules {
namespace {

constexpr std::size_t npos = std::string_view::npos;

struct Token {
    enum class Kind { word, string, regex, symbol };

    Kind kind;
    std::string_view text;  ///< A string's is without its quotes.

    [[nodiscard]] bool is(std::initializer_list<std::string_view> texts) const {
        return (kind == Kind::word || kind == Kind::symbol) && base::is_one_of(text, texts);
    }
    [[nodiscard]] bool is_operand() const {
        return kind != Kind::symbol && !is({"print", "printf", "return", "else", "do", "in", "case", "exit"});
    }
};

using Tokens = std::span<const Token>;

class Lexer {
public:
    explicit Lexer(std::string_view text) : text_{text} {}

    /// Returns false if it had to stop at a string or a regular expression that does not end.
    bool read(std::vector<Token>& tokens) {
        while ((at_ = text_.find_first_not_of(" \t\r", at_)) != npos) {
            const std::string_view rest = text_.substr(at_);
            const bool line_goes_on = !tokens.empty() && tokens.back().is({",", "&&", "||", "?", ":"});
            if (rest[0] == '#') {
                at_ = text_.find('\n', at_);
            } else if (rest.starts_with("\\\n") || (rest[0] == '\n' && line_goes_on)) {
                at_ = text_.find('\n', at_) + 1;
            } else if (const std::optional<Token> token = next(rest)) {
                note(*token, tokens);
                tokens.push_back(*token);
            } else {
                return false;
            }
        }
        return true;
    }

private:
    std::optional<Token> next(std::string_view rest) {
        const bool is_string = rest[0] == '"';
        std::size_t size = 0;
        if (is_string || (rest[0] == '/' && !slash_divides_)) {
            for (size = 1; is_string && size < rest.size() && rest[size] != '"';) size += rest[size] == '\\' ? 2U : 1U;
            if (!is_string) size = end_of_regex(rest, 1, '/');
            if (size >= rest.size()) return std::nullopt;
            at_ += size + 1;
            return Token{is_string ? Token::Kind::string : Token::Kind::regex, rest.substr(1, size - 1)};
        }
        while (size < rest.size() && (std::isalnum(static_cast<unsigned char>(rest[size])) != 0 || rest[size] == '_' ||
                                      rest[size] == '.' || rest[size] == '\0')) {
            size += rest[size] == '\0' ? 2U : 1U;
        }
        const Token::Kind kind = size > 0 ? Token::Kind::word : Token::Kind::symbol;
        if (size == 0)
            size = base::is_one_of(rest.substr(0, 2), {"||", "&&", "|&", ">>", ">=", "<=", "++", "--"}) ? 2 : 1;
        at_ += size;
        return Token{kind, rest.substr(0, size)};
    }

    /// Works out what a slash after this token is. A statement starts after the condition of an `if` or a loop.
    void note(const Token& token, Tokens before) {
        slash_divides_ = token.is_operand() || token.is({")", "]", "++", "--"});
        if (token.is({"("})) conditions_.push_back(!before.empty() && before.back().is({"if", "while", "for"}));
        if (token.is({")"}) && !conditions_.empty()) {
            slash_divides_ = !conditions_.back();
            conditions_.pop_back();
        }
    }

    std::string_view text_;
    std::size_t at_ = 0;
    bool slash_divides_ = false;
    std::vector<bool> conditions_;  ///< For each open parenthesis, whether it holds a condition.
};

int nesting(const Token& token) {
    return token.is({"(", "["}) ? 1 : token.is({")", "]"}) ? -1 : 0;
}

/// How many tokens from `first` on come before one of `ends`, or before the bracket that they are in closes.
template <typename Iterator>
std::size_t count_until(Iterator first, Iterator last, int direction, std::initializer_list<std::string_view> ends) {
    std::size_t count = 0;
    for (int depth = 0; first != last; ++first, ++count) {
        depth += direction * nesting(*first);
        if (depth < 0 || (depth == 0 && first->is(ends))) break;
    }
    return count;
}

Value string_value(std::string_view text) {
    Value value;
    for (std::size_t at = 0; (at = text.find('\\')) != npos; text.remove_prefix(at + 2)) {
        const std::size_t escape = std::string_view{"\"\\/nt"}.find(text[at + 1]);
        if (escape == npos) return value + Value::from_encoded(std::string{text.substr(0, at)}) + Value::unknown();
        value += Value::from_encoded(std::string{text.substr(0, at)} + "\"\\/\n\t"[escape]);
    }
    return value + Value::from_encoded(std::string{text});
}

/// The value of a concatenation, with a gap for all that is not a string.
Value value_of(Tokens tokens) {
    if (tokens.size() > 2 && tokens[0].is({"("}) &&
        count_until(tokens.begin() + 1, tokens.end(), 1, {}) == tokens.size() - 2)
        tokens = tokens.subspan(1, tokens.size() - 2);
    Value value;
    int depth = 0;
    bool in_gap = false;
    for (const Token& token : tokens) {
        depth += nesting(token);
        if (depth == 0 && token.is({"?", "="})) return Value::unknown();
        const bool is_text = depth == 0 && token.kind == Token::Kind::string;
        if (is_text || !in_gap) value += is_text ? string_value(token.text) : Value::unknown();
        in_gap = !is_text;
    }
    return value;
}

/// Finds the statements of an awk program that name files or run programs.
class AwkProgram {
public:
    AwkProgram(const Value& script, Ledger& ledger) : ledger_{ledger} {
        effects_.is_understood = Lexer{script.encoded()}.read(tokens_);
    }

    ScriptEffects read() && {
        for (std::size_t at = 0; at < tokens_.size(); ++at) {
            const Token& token = tokens_[at];
            const Tokens rest = Tokens{tokens_}.subspan(at + 1);
            if (token.is({"system"})) add(Role::shell, until(rest.subspan(rest.empty() ? 0 : 1), {}));
            if (token.is({"print", "printf"})) redirect(rest, Role::write, until(rest, {">", ">>", ";", "\n", "}"}));
            if (token.is({"getline"})) redirect(rest, Role::read, until(rest, {"<", ">", "&&", "||", ";", "\n", "}"}));
            if (token.is({"|", "|&"})) pipe(Tokens{tokens_}.first(at), rest);
            // Extensions, indirect calls, input files that the program picks, and the environment with its tokens.
            if (token.is({"@", "ARGV", "SYMTAB", "ENVIRON"})) effects_.is_understood = false;
        }
        return std::move(effects_);
    }

private:
    Tokens until(Tokens tokens, std::initializer_list<std::string_view> ends) {
        const std::size_t count = count_until(tokens.begin(), tokens.end(), 1, ends);
        ledger_.spend(count / 16);
        return tokens.first(count);
    }

    void add(Role role, Tokens expression) {
        Value value = value_of(expression);
        if (role != Role::shell && value.encoded().starts_with("/inet")) {
            effects_.arguments.push_back({Role::url, Value::unknown()});
        } else {
            // gawk opens a socket for a name that starts with /inet, so a file is only plain if its name is known.
            if (value.has_gap()) effects_.is_understood = false;
            effects_.arguments.push_back({role, std::move(value)});
        }
    }

    void redirect(Tokens rest, Role role, Tokens arguments) {
        rest = rest.subspan(arguments.size());
        if (rest.empty() || !(role == Role::read ? rest[0].is({"<"}) : rest[0].is({">", ">>"}))) return;
        add(role, until(rest.subspan(1), {";", "\n", "}", ">", "=", "!", "&&", "||"}));
    }

    void pipe(Tokens before, Tokens rest) {
        if (rest.empty() || !rest[0].is({"getline"})) return add(Role::shell, until(rest, {";", "\n", "}"}));
        const std::size_t count =
            count_until(before.rbegin(), before.rend(), -1, {";", "\n", "{", "}", "=", ",", "&&", "||", "else", "do"});
        ledger_.spend(count / 16);
        add(Role::shell, before.last(count));
    }

    Ledger& ledger_;
    std::vector<Token> tokens_;
    ScriptEffects effects_;
};

bool is_assignment(const Invocation::Operand& operand) {
    const std::string_view text = operand.value.known_prefix();
    return base::contains(text, "=") && shell::is_variable_name(text.substr(0, text.find('=')));
}

}  // namespace

Value run_awk(const Run& run) {
    Invocation invocation = run.invocation;
    const Value script = take_script(run, invocation);
    std::erase_if(invocation.operands, is_assignment);
    return run_filter({run.analysis, run.process, invocation}, script, AwkProgram{script, run.analysis.ledger}.read());
}

}  // namespace stockade::rules
