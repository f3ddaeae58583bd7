#include "base/text.hpp"
#include "rules/programs/programs.hpp"

namespace stockade::rules {
namespace {

constexpr std::size_t max_items = 64;

/// The items of the input; one unknown word if they cannot be told apart.
std::vector<Value> items_of(const Value& input, const Invocation& invocation, bool by_line) {
    const bool are_paths = input.has(Value::Mark::subpath);
    const bool has_own_delimiter = invocation.has("-0") || invocation.has("-d");
    const bool has_quoting = input.encoded().find_first_of("'\"\\") != std::string::npos;
    const std::vector<std::string_view> pieces = base::split(input.encoded(), by_line || are_paths ? "\n" : " \t\n");
    if (input.has_open_gap() || invocation.has("-E") || invocation.has("-e") || pieces.size() > max_items ||
        (!are_paths && (has_own_delimiter || has_quoting))) {
        return {input.blurred() + Value{Value::Mark::several}};
    }
    std::vector<Value> items;
    items.reserve(pieces.size());
    for (const std::string_view item : pieces) {
        items.push_back(
            Value::from_encoded(std::string{item.substr(std::min(item.find_first_not_of(" \t"), item.size()))}));
    }
    return items;
}

Value run_for_each_line(const Run& run, Process child, const Value& input) {
    const Invocation& invocation = run.invocation;
    const Value* given = invocation.has("-I") ? invocation.value_of("-I") : invocation.value_of("-i");
    const Value placeholder = given != nullptr ? *given : Value{"{}"};
    const std::vector<Value> command = child.argv;
    std::vector<Value> items = items_of(input, invocation, true);
    if (items.empty()) items = {Value::unknown()};
    Value output;
    for (const Value& item : items) {
        for (std::size_t i = 1; i < command.size(); ++i) {
            child.argv[i] = placeholder.is_known()
                                ? with_replacement(command[i], placeholder.encoded(), shell::one_of(item))
                                : command[i].blurred();
        }
        output += run.start(child);
    }
    return output;
}

}  // namespace

Value run_xargs(const Run& run) {
    const Invocation& invocation = run.invocation;
    const Value* file = invocation.value_of("-a");
    const Value input = file != nullptr ? run.analysis.read(*file, run.process.cwd) : run.input();
    Process child =
        run.process.with(invocation.operands.empty() ? std::vector{Value{"echo"}} : invocation.operand_values());
    if (file == nullptr) child.input = std::make_shared<const Value>();
    if (invocation.has("-I") || invocation.has("-i")) return run_for_each_line(run, std::move(child), input);

    const std::vector<Value> items = items_of(input, invocation, false);
    const std::size_t total = std::max<std::size_t>(items.size(), 1);
    const Value* count = invocation.value_of("-n");
    const bool is_counted = count != nullptr && base::is_number(count->encoded()) && count->encoded().size() < 4;
    const std::size_t batch = is_counted ? std::max<std::size_t>(std::stoul(count->encoded()), 1) : total;
    // Batches by line or by size may end anywhere, and any item may then come first.
    const bool batches_vary =
        invocation.has("-L") || invocation.has("-l") || invocation.has("-s") || (count != nullptr && !is_counted);

    const std::size_t command_size = child.argv.size();
    Value output;
    for (std::size_t first = 0; first < total; first += batches_vary ? 1 : batch) {
        child.argv.resize(command_size);
        for (std::size_t i = first; i < std::min(first + batch, items.size()); ++i) child.argv.push_back(items[i]);
        output += run.start(child);
    }
    return batches_vary ? output.blurred() : output;
}

}  // namespace stockade::rules
