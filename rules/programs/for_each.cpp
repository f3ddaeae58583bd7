// fd and GNU parallel, which fill a command's placeholders with one item after another.

#include <algorithm>

#include "base/text.hpp"
#include "rules/pattern.hpp"
#include "rules/programs/programs.hpp"

namespace stockade::rules {
namespace {

using Mark = Value::Mark;

constexpr std::size_t max_jobs = 64;

/// The command for one item, which goes last unless a placeholder takes it.
std::vector<Value> command_for(std::span<const Value> words, const Value& item) {
    std::vector<Value> command;
    for (Value word : words) {
        word = with_replacement(word, "{}", item);
        for (const std::string_view part : {"{.}", "{/}", "{//}", "{/.}", "{1}", "{2}", "{3}", "{#}", "{%}"})
            word = with_replacement(word, part, item.blurred());
        command.push_back(std::move(word));
    }
    if (std::equal(words.begin(), words.end(), command.begin())) command.push_back(item);
    return command;
}

/// The items after `:::`, or the lines of the input.
std::vector<Value> parallel_items(const Run& run, std::span<const Value> sources) {
    std::vector<Value> items;
    bool are_files = false;
    for (const Value& word : sources) {
        if (matches_pattern(":::|:::+|::::|::::+", word.encoded())) {
            are_files = word.encoded().starts_with("::::");
        } else {
            items.push_back(are_files ? run.analysis.read(word, run.process.cwd).blurred() : word);
        }
    }
    if (sources.empty()) {
        const Value input = run.invocation.has("-a") ? Value::unknown() : run.input();
        for (const std::string_view line : base::split(input.encoded(), "\n"))
            items.push_back(Value::from_encoded(std::string{line}));
    }
    return items.empty() || items.size() > max_jobs ? std::vector{Value::unknown()} : items;
}

/// An item as a word of shell code, since parallel quotes what it fills in.
Value as_word(const Value& item) {
    const std::string text = item.filled("");
    if (text.find_first_of(" \t\n'\"\\$`;&|<>(){}#~") == std::string::npos) return item;
    return item.is_known() ? Value{base::shell_quote(text)} : item.blurred();
}

}  // namespace

Value run_fd(const Run& run) {
    const std::span<const Value> words = run.arguments();
    const auto flag = std::find_if(words.begin(), words.end(), [](const Value& word) {
        return base::is_one_of(word.encoded(), {"-x", "-X", "--exec", "--exec-batch"});
    });
    const auto end = std::find(flag, words.end(), Value{";"});
    std::vector<Value> own{words.begin(), flag};
    if (end != words.end()) own.insert(own.end(), end + 1, words.end());
    const Invocation invocation = parse_invocation(run.invocation.program, own);
    run_described({run.analysis, run.process, invocation});

    std::vector<Value> roots = invocation.operand_values(1);
    if (const Value* root = invocation.value_of("--search-path")) roots.push_back(*root);
    if (roots.empty()) roots.emplace_back(".");
    const Value* extension = invocation.value_of("-e");
    const bool has_one_extension =
        std::count_if(invocation.flags.begin(), invocation.flags.end(), [](auto& each) { return each.is("-e"); }) == 1;
    const Value name =
        has_one_extension && extension != nullptr ? as_glob("/*.") + *extension + Value{Mark::matched} : Value{};
    Value output;
    for (const Value& root : roots) {
        const Value path = root + Value{"/"} + Value{Mark::subpath} + name;
        if (flag == words.end()) {
            output += path + Value{"\n"};
            continue;
        }
        Process child = run.process.with(command_for({flag + 1, end}, path));
        child.cwd = working_directory(run);
        output += run.start(child).blurred();
    }
    const bool prints_plain_paths =
        !invocation.has("--base-directory") && !invocation.has("--format") && !invocation.has("-l");
    return prints_plain_paths ? output : output.blurred();
}

Value run_parallel(const Run& run) {
    Value output = run_described(run);
    if (run.invocation.has("--version") || run.invocation.has("--dry-run")) return output;
    std::vector<Value> words = run.invocation.operand_values();
    if (const Value* placeholder = run.invocation.value_of("-I"); placeholder != nullptr && placeholder->is_known()) {
        for (Value& word : words) word = with_replacement(word, placeholder->encoded(), Value{"{}"});
    }
    const auto sources =
        std::find_if(words.begin(), words.end(), [](const Value& word) { return word.encoded().starts_with(":::"); });
    for (const Value& item : parallel_items(run, {sources, words.end()})) {
        run.start_shell(sources == words.begin() ? item : joined(command_for({words.begin(), sources}, as_word(item))));
    }
    return output;
}

}  // namespace stockade::rules
