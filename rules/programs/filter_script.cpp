#include "rules/programs/filter_script.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "rules/programs/scripts.hpp"

namespace stockade::rules {
namespace {

using Mark = Value::Mark;

constexpr std::size_t max_script_size = 1 << 16;

/// The position of the `]` that closes the bracket expression opened at `at`.
std::size_t end_of_brackets(std::string_view text, std::size_t at) {
    ++at;
    if (text.substr(at).starts_with('^')) ++at;
    if (text.substr(at).starts_with(']')) ++at;
    for (; at < text.size() && text[at] != ']'; ++at) {
        if (text[at] != '[' || at + 1 == text.size() || !base::contains(":.=", text.substr(at + 1, 1))) continue;
        at = text.find(std::string{text[at + 1], ']'}, at + 2);
        if (at == std::string_view::npos) return std::string_view::npos;
        ++at;
    }
    return at < text.size() ? at : std::string_view::npos;
}

}  // namespace

Value take_script(const Run& run, Invocation& invocation) {
    Value script;
    for (const Invocation::Flag& flag : invocation.flags) {
        if (flag.value && flag.is("-e")) script += *flag.value + Value{"\n"};
        if (!flag.value || !flag.is("-f")) continue;
        for (const auto& version :
             read_script(run.analysis, *flag.value, run.process.cwd, run.process.input, max_script_size)) {
            script += version.text + Value{"\n"};
        }
    }
    if (!invocation.has("-e") && !invocation.has("-f") && !invocation.operands.empty()) {
        script = invocation.operands.front().value;
        invocation.operands.erase(invocation.operands.begin());
    }
    run.analysis.ledger.spend(script.encoded().size() / 64);
    return script.has_gap() ? script : Value{script.display()};
}

Value run_filter(const Run& run, const Value& script, const ScriptEffects& effects) {
    const std::string& program = run.invocation.program;
    // Whatever its place in the script, a gap could end the string or pattern and go on with commands.
    const bool has_gap = script.has_open_gap() || script.has(Mark::name) || script.has(Mark::subpath);
    if (script.has(Mark::download) && base::trim(script.filled("")).empty()) {
        run.analysis.judge_code_source(script, program);
    } else if (has_gap || !effects.is_understood) {
        run.analysis.ledger.record_opaque(fmt::format("the {} script cannot be read in full before the run", program));
    }
    return run_described(run, effects.arguments);
}

std::size_t end_of_regex(std::string_view text, std::size_t at, char delimiter) {
    for (; at < text.size(); ++at) {
        if (text[at] == delimiter) return at;
        if (text[at] == '\\') {
            ++at;
        } else if (text[at] == '[') {
            at = end_of_brackets(text, at);
            if (at == std::string_view::npos) break;
        }
    }
    return std::string_view::npos;
}

}  // namespace stockade::rules
