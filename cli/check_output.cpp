#include "cli/check_output.hpp"

#include <unistd.h>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/console.hpp"
#include "engine/pipeline.hpp"
#include "engine/saved_form.hpp"
#include "gate/diagnostics.hpp"

namespace stockade::cli {
namespace {

std::string render_verdict(const rules::Report& report, const gate::Palette& palette) {
    const std::string verdict = palette.verdict(report.verdict, rules::name_of(report.verdict));
    const std::size_t count = report.findings.size();
    if (count == 0) return verdict + '\n';
    return fmt::format("{} ({} finding{})\n", verdict, count, count == 1 ? "" : "s");
}

}  // namespace

Checked check_code(engine::Code code, const engine::Setup& setup) {
    rules::Report report = engine::check(code, setup);
    std::vector<std::string> notices = engine::saved_form_notices(code, setup);
    return {std::move(code), std::move(report), std::move(notices)};
}

boost::json::object to_json(const Checked& checked, const engine::Setup& setup, gate::Detail detail) {
    boost::json::object object = gate::to_json(checked.report, checked.code.text, detail);
    boost::json::array notices = gate::to_json(setup.notices);
    for (const std::string& notice : checked.notices) notices.emplace_back(notice);
    object["notices"] = std::move(notices);
    return object;
}

CheckPrinter::CheckPrinter(const engine::Setup& setup, Style style)
    : setup_{setup}, style_{style}, palette_{gate::Palette::for_descriptor(STDOUT_FILENO, setup.context.host)} {}

void CheckPrinter::add(const Checked& checked) const {
    const engine::Code& code = checked.code;
    tell_each(checked.notices);
    if (style_.json) {
        boost::json::object object = to_json(checked, setup_, style_.detail);
        if (code.is_file || style_.names_files) object["file"] = code.is_file ? code.name : "-";
        return print(gate::json_line(object));
    }
    std::string text = style_.detail == gate::Detail::explained
                           ? gate::render_explanation(checked.report, code.text, code.name, palette_)
                           : gate::render_findings(checked.report.findings, code.text, code.name, palette_);
    if (style_.names_files) text += base::printable(code.name) + ": ";
    print(text + render_verdict(checked.report, palette_));
}

void CheckPrinter::add_failure(std::string_view path, std::string_view message) const {
    if (!style_.json) return tell(message);
    print(gate::json_line({{"schema", gate::json_schema}, {"error", message}, {"file", path}}));
}

}  // namespace stockade::cli
