#include "cli/sarif.hpp"

#include <cctype>

#include <fmt/core.h>

#include "base/path.hpp"
#include "base/text.hpp"
#include "cli/console.hpp"
#include "cli/rules_in_force.hpp"
#include "gate/position.hpp"
#include "rules/policy/files.hpp"

namespace stockade::cli {
namespace {

namespace json = boost::json;

constexpr std::string_view schema_uri =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
constexpr std::string_view workspace_id = "%SRCROOT%";

std::string_view level_of(rules::Verdict verdict) {
    return verdict == rules::Verdict::deny ? "error" : verdict == rules::Verdict::ask ? "warning" : "none";
}

std::string percent_encoded(std::string_view path) {
    std::string uri;
    for (const char byte : path) {
        const auto code = static_cast<unsigned char>(byte);
        const bool is_plain = std::isalnum(code) != 0 || base::contains("/-._~", {&byte, 1});
        uri += is_plain ? std::string{byte} : fmt::format("%{:02X}", code);
    }
    return uri;
}

/// Even in plain text, SARIF reads `{0}` as a placeholder and `[text](target)` as a link.
json::object message_of(std::string_view text) {
    std::string escaped;
    for (const char byte : base::printable(text)) {
        if (byte == '{' || byte == '}') escaped += byte;
        if (byte == '(' && escaped.ends_with(']')) escaped += ' ';
        escaped += byte;
    }
    return {{"text", escaped}};
}

json::object descriptor_of(const RuleInForce& entry) {
    const rules::Rule& rule = entry.rule;
    const std::string help = fmt::format("{} `stockade rules {}` explains the rule.", rule.hint, rule.id);
    return {{"id", rule.id},
            {"shortDescription", message_of(rule.message)},
            {"fullDescription", message_of(rule.message)},
            {"help", message_of(base::trim(help))},
            {"defaultConfiguration", json::object{{"level", level_of(entry.verdict.value)}}}};
}

std::vector<json::object> regions_of(const Checked& checked) {
    std::vector<std::size_t> offsets;
    for (const rules::Finding& finding : checked.report.findings) {
        offsets.insert(offsets.end(), {finding.span.start, finding.span.end});
    }
    const std::vector<gate::Position> positions = gate::locate_offsets(checked.code.text, offsets);
    std::vector<json::object> regions;
    for (std::size_t i = 0; i < positions.size(); i += 2) {
        regions.push_back({{"startLine", positions[i].line},
                           {"startColumn", positions[i].column},
                           {"endLine", positions[i + 1].line},
                           {"endColumn", positions[i + 1].column}});
    }
    return regions;
}

json::array only(json::object element) {
    json::array array;
    array.push_back(std::move(element));
    return array;
}

json::array locations_of(json::object physical) {
    return only({{"physicalLocation", std::move(physical)}});
}

}  // namespace

SarifLog::SarifLog(const engine::Setup& setup) : setup_{setup} {
    for (const std::string& notice : setup.notices) notify("warning", notice, "");
}

json::object SarifLog::artifact_location(std::string_view path) const {
    // The workspace is a real path, so the folder has to be one too. A link keeps its own name.
    const std::string folder = rules::resolve_argument(base::parent_path(path), setup_.context.host);
    const std::string absolute = base::join_path(folder, base::file_name(path));
    const std::string& root = setup_.context.workspace;
    if (!base::is_within(folder, root)) return {{"uri", "file://" + percent_encoded(absolute)}};
    return {{"uri", percent_encoded(absolute.substr(root == "/" ? 1 : root.size() + 1))}, {"uriBaseId", workspace_id}};
}

std::size_t SarifLog::index_of_rule(const std::string& id) {
    const auto [entry, is_new] = rule_indexes_.try_emplace(id, rules_.size());
    if (is_new) rules_.push_back(descriptor_of(rules_named(id, setup_.policy).back()));
    return entry->second;
}

void SarifLog::notify(std::string_view level, std::string_view message, std::string_view path) {
    json::object notification{{"level", level}, {"message", message_of(message)}};
    if (!path.empty()) notification["locations"] = locations_of({{"artifactLocation", artifact_location(path)}});
    notifications_.push_back(std::move(notification));
}

void SarifLog::add(const Checked& checked) {
    tell_each(checked.notices);
    for (const std::string& notice : checked.notices) notify("warning", notice, checked.code.name);

    const json::object artifact = artifact_location(checked.code.name);
    std::vector<json::object> regions = regions_of(checked);
    for (std::size_t i = 0; i < regions.size(); ++i) {
        const rules::Finding& finding = checked.report.findings[i];
        results_.push_back(json::object{
            {"ruleId", finding.rule},
            {"ruleIndex", index_of_rule(finding.rule)},
            {"level", level_of(finding.verdict)},
            {"message", message_of(finding.message)},
            {"locations", locations_of({{"artifactLocation", artifact}, {"region", std::move(regions[i])}})}});
    }
}

void SarifLog::add_failure(std::string_view path, std::string_view message) {
    tell(message);
    has_failed_ = true;
    notify("error", message, path);
}

std::string SarifLog::finish() && {
    json::object driver{{"name", "stockade"}, {"version", STOCKADE_VERSION}, {"rules", std::move(rules_)}};
    json::object run{{"tool", json::object{{"driver", std::move(driver)}}},
                     {"invocations", only({{"executionSuccessful", !has_failed_},
                                           {"toolExecutionNotifications", std::move(notifications_)}})},
                     {"columnKind", "unicodeCodePoints"},
                     {"results", std::move(results_)}};
    if (const std::string& root = setup_.context.workspace; !root.empty()) {
        const std::string uri = fmt::format("file://{}/", percent_encoded(root == "/" ? "" : root));
        run["originalUriBaseIds"].emplace_object()[workspace_id] = json::object{{"uri", uri}};
    }
    return gate::json_line({{"$schema", schema_uri}, {"version", "2.1.0"}, {"runs", only(std::move(run))}});
}

}  // namespace stockade::cli
