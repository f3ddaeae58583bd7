#include "rules/programs/programs.hpp"

namespace stockade::rules {

/// Adds to the pack's description the file that `curl -O` and wget name after the URL.
Value run_downloader(const Run& run) {
    const Invocation& invocation = run.invocation;
    Value output = run_described(run);
    const bool is_curl = invocation.program == "curl";
    const bool saves = is_curl ? invocation.has("--remote-name") || invocation.has("--remote-name-all")
                               : !invocation.has("--output-document") && !invocation.has("--spider");
    if (!saves) return output;

    const Value* directory = invocation.value_of(is_curl ? "--output-dir" : "--directory-prefix");
    for (const Value& operand : invocation.operand_values()) {
        const Value url = operand.has_gap() ? operand : Value{operand.display()};
        const Value name = file_name_of(url.slice(0, is_curl ? url.encoded().find_first_of("?#") : std::string::npos));
        run.analysis.write(directory != nullptr ? *directory + Value{"/"} + name : name, run.process.cwd,
                           Value{Value::Mark::download});
    }
    return output;
}

}  // namespace stockade::rules
