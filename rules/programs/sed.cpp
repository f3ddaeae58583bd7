#include "base/text.hpp"
#include "rules/programs/filter_script.hpp"

namespace stockade::rules {
namespace {

using namespace std::string_view_literals;

/// Reads a script as GNU sed does, for the commands that name files or run programs.
class SedScript {
public:
    explicit SedScript(const Value& script) : script_{script}, text_{script.encoded()} {}

    ScriptEffects read() && {
        for (skip("; \t\r\n"); at_ < text_.size() && effects_.is_understood; skip("; \t\r\n")) {
            address();
            if (accept(',')) address();
            skip("! \t");
            command(next());
        }
        return std::move(effects_);
    }

private:
    char next() { return at_ < text_.size() ? text_[at_++] : '\n'; }

    bool accept(char wanted) {
        const bool is_there = at_ < text_.size() && text_[at_] == wanted;
        if (is_there) ++at_;
        return is_there;
    }

    void skip(std::string_view characters) { at_ = std::min(text_.find_first_not_of(characters, at_), text_.size()); }
    void skip_to(std::string_view characters) { at_ = std::min(text_.find_first_of(characters, at_), text_.size()); }

    /// Skips these characters and gaps. Whether a gap can be trusted is decided for the script as a whole.
    void skip_with_gaps(std::string_view characters) {
        for (skip(characters); accept('\0'); skip(characters)) next();
    }

    void address() {
        skip_with_gaps("0123456789$~+ \t");
        if (accept('/')) {
            regex('/');
        } else if (accept('\\')) {
            regex(next());
        }
        skip("IM \t");
    }

    void regex(char delimiter) {
        const std::size_t end = delimiter == '\0' ? std::string_view::npos : end_of_regex(text_, at_, delimiter);
        if (end == std::string_view::npos) effects_.is_understood = false;
        at_ = effects_.is_understood ? end + 1 : text_.size();
    }

    /// Skips up to and over a `delimiter` that no backslash escapes. Returns false if there is none.
    bool text_until(char delimiter) {
        while (at_ < text_.size()) {
            const char each = next();
            if (each == delimiter) return true;
            if (each == '\\') next();
        }
        return false;
    }

    Value rest_of_line() {
        skip(" \t");
        const std::size_t start = at_;
        skip_to("\n");
        return script_.slice(start, at_ - start);
    }

    void add(Role role, Value value) { effects_.arguments.push_back({role, std::move(value)}); }

    void substitute() {
        const char delimiter = next();
        regex(delimiter);
        if (!text_until(delimiter)) effects_.is_understood = false;
        for (skip("gpiImM0123456789 \t"); accept('e'); skip("gpiImM0123456789 \t")) add(Role::shell, Value::unknown());
        if (accept('w')) add(Role::write, rest_of_line());
    }

    void execute() {
        const Value code = rest_of_line();
        // Without a command it runs the line that it has read. A backslash starts an escape or another line.
        add(Role::shell, code.empty() || base::contains(code.encoded(), "\\") ? Value::unknown() : code);
    }

    void command(char name) {
        switch (name) {
            case 's': return substitute();
            case 'e': return execute();
            case 'w':
            case 'W': return add(Role::write, rest_of_line());
            case 'r':
            case 'R': return add(Role::read, rest_of_line());
            case '#': return skip_to("\n");
            case 'a':
            case 'i':
            case 'c': text_until('\n'); return;
            case 'y': {
                const char delimiter = next();
                effects_.is_understood = effects_.is_understood && text_until(delimiter) && text_until(delimiter);
                return;
            }
            case ':':
            case 'b':
            case 't':
            case 'T':
            case 'v': skip(" \t"); return skip_to("; \t\n");
            case 'q':
            case 'Q':
            case 'l': return skip_with_gaps("0123456789 \t");
            default:
                if ("{}=dDFgGhHnNpPxz"sv.find(name) == std::string_view::npos) effects_.is_understood = false;
        }
    }

    const Value& script_;
    std::string_view text_;
    std::size_t at_ = 0;
    ScriptEffects effects_;
};

}  // namespace

Value run_sed(const Run& run) {
    Invocation invocation = run.invocation;
    // In `sed -i '' SCRIPT FILE`, written for BSD, the script is no file. GNU sed changes nothing then.
    if (invocation.has("-i") && !invocation.has("-n") && invocation.operands.size() > 1 &&
        invocation.operands.front().value.empty()) {
        invocation.operands.erase(invocation.operands.begin());
    }
    const Value script = take_script(run, invocation);
    const Run filter{run.analysis, run.process, invocation};
    // With --sandbox, sed refuses a script that has effects.
    if (invocation.has("--sandbox") && !invocation.has("-i") && run.arguments()[0] == "--sandbox")
        return run_described(filter);

    ScriptEffects effects = SedScript{script}.read();
    if (const Value* suffix = invocation.value_of("-i")) {
        const Value pattern = base::contains(suffix->encoded(), "*") ? *suffix : Value{"*"} + *suffix;
        for (const Value& file : invocation.operand_values())
            effects.arguments.push_back({Role::write, with_replacement(pattern, "*", file)});
    }
    return run_filter(filter, script, effects);
}

}  // namespace stockade::rules
