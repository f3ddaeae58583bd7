#include <unistd.h>

#include <fmt/core.h>

#include "cli/batch.hpp"
#include "cli/console.hpp"
#include "cli/result_json.hpp"
#include "cli/screening_flags.hpp"
#include "cli/subcommands.hpp"
#include "engine/pipeline.hpp"
#include "gate/diagnostics.hpp"

namespace stockade::cli {
namespace {

constexpr std::string_view check_synopsis = R"(Says whether code is safe to run, and why not. Runs nothing.

Usage: stockade check [OPTIONS] (-c CODE | FILE | - | -- PROGRAM ARGUMENTS...)
       stockade check [OPTIONS] --batch
)";

constexpr std::string_view check_epilogue = R"(Exit status: 0 allow, 1 deny, 3 ask, 2 error.

Examples:
  stockade check -c 'rm -rf build src'
  stockade check --json --policy strict deploy.sh
  stockade check --lang python --allow-import os - < job.py
  echo '{"id": 1, "code": "git push -f"}' | stockade check --batch
)";

int verdict_status(rules::Verdict verdict) {
    return verdict == rules::Verdict::allow ? 0 : verdict == rules::Verdict::ask ? 3 : 1;
}

std::string render_verdict(const rules::Report& report, const gate::Palette& palette) {
    const std::string verdict = palette.verdict(report.verdict, rules::name_of(report.verdict));
    const std::size_t count = report.findings.size();
    if (count == 0) return verdict + '\n';
    return fmt::format("{} ({} finding{})\n", verdict, count, count == 1 ? "" : "s");
}

}  // namespace

int check_command(Words words) {
    ScreeningFlags flags;
    bool unsandboxed = false;
    bool batch = false;
    const Syntax syntax{"check", check_synopsis,
                        flags.options_with({
                            {"--unsandboxed", "", &unsandboxed, "The code will run without stockade's sandbox"},
                            {"--batch", "", &batch, "Answer each JSON line on stdin with one on stdout"},
                        }),
                        check_epilogue};
    const std::optional<Operands> operands = parse_arguments(syntax, words);
    if (!operands) return 0;

    const base::Host host = base::Host::current();
    engine::Options options = flags.engine_options(host);
    options.unsandboxed = unsandboxed;
    if (batch) {
        if (flags.code || !operands->plain.empty() || operands->after_dashes) {
            throw_usage_error(syntax.name, "--batch takes its code from stdin alone");
        }
        answer_batch(options, flags.chosen_language(), host);
        return 0;
    }

    const engine::Code code = flags.load_code(syntax.name, *operands, host);
    const engine::Setup setup = engine::prepare(options, host);
    tell_each(setup.notices);
    const rules::Report report = engine::check(code, setup);
    if (flags.json) {
        print(check_json(report, code.text, setup.notices));
    } else {
        const auto palette = gate::Palette::for_descriptor(STDOUT_FILENO, host);
        print(gate::render_findings(report.findings, code.text, code.name, palette) + render_verdict(report, palette));
    }
    return verdict_status(report.verdict);
}

}  // namespace stockade::cli
