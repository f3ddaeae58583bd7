#include "gate/audit_log.hpp"

#include <fcntl.h>
#include <sys/random.h>

#include <algorithm>
#include <cstdint>

#include <boost/json/value.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "gate/json.hpp"
#include "gate/redact.hpp"

namespace stockade::gate {
namespace {

namespace json = boost::json;

constexpr int log_version = 1;
constexpr std::size_t max_logged_code = 16 << 10;
constexpr std::size_t max_logged_text = 4 << 10;
constexpr std::size_t max_logged_findings = 32;

/// By the calendar types, since gmtime would first load the time zone.
std::string utc_timestamp() {
    using namespace std::chrono;
    const auto now = floor<milliseconds>(system_clock::now());
    const auto midnight = floor<days>(now);
    const year_month_day date{midnight};
    const hh_mm_ss time{now - midnight};
    return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}.{:03}Z", int{date.year()}, unsigned{date.month()},
                       unsigned{date.day()}, time.hours().count(), time.minutes().count(), time.seconds().count(),
                       time.subseconds().count());
}

std::string new_run_id() {
    std::uint64_t bits = 0;
    base::checked(::getrandom(&bits, sizeof bits, 0), "get", "random bytes");
    return fmt::format("{:016x}", bits);
}

json::object log_entry(std::string_view event, std::string_view id) {
    return {{"version", log_version}, {"time", utc_timestamp()}, {"event", event}, {"id", id}};
}

/// Redacts before it cuts, since half a secret would no longer be recognised.
std::string for_log(std::string_view text, std::span<const std::string> secrets, std::size_t limit = max_logged_text) {
    std::string clean = redact(text, secrets);
    if (clean.size() > limit) clean.replace(limit, std::string::npos, "[cut]");
    return clean;
}

/// The strictest first, so that the cap never drops the reason for a denial.
json::array logged_findings(const rules::Report& report, std::span<const std::string> secrets) {
    json::array logged;
    for (const rules::Verdict verdict : {rules::Verdict::deny, rules::Verdict::ask}) {
        for (const rules::Finding& finding : report.findings) {
            if (finding.verdict != verdict || logged.size() == max_logged_findings) continue;
            logged.push_back(json::object{{"rule", finding.rule},
                                          {"verdict", rules::name_of(verdict)},
                                          {"message", for_log(finding.message, secrets)}});
        }
    }
    return logged;
}

/// One write to a file opened for appending, so that the lines of concurrent runs do not mix.
void append_entry(const base::Fd& file, const json::object& entry) {
    base::write_all(file.get(), json_line(entry), "the audit log");
}

}  // namespace

std::string audit_log_path(const base::Host& host) {
    return base::join_path(host.state_directory(), "audit.jsonl");
}

AuditLog::AuditLog(const base::Host& host, const std::vector<std::string>& more_secrets)
    : secrets_{secret_values(host.environment)} {
    secrets_.insert(secrets_.end(), more_secrets.begin(), more_secrets.end());
    base::make_directories(host.state_directory());
    file_ = base::open_file(audit_log_path(host), O_WRONLY | O_APPEND | O_CREAT, 0600);
}

std::string AuditLog::record(const Request& request, const Decision& decision) {
    std::vector<rules::Grant> grants = decision.grants;
    for (rules::Grant& grant : grants) grant.target = for_log(grant.target, secrets_);

    std::string id = new_run_id();
    json::object entry = log_entry("decision", id);
    entry["outcome"] = name_of(decision.outcome);
    if (!decision.reason.empty()) entry["reason"] = for_log(decision.reason, secrets_);
    entry["workspace"] = for_log(request.workspace, secrets_);
    entry["cwd"] = for_log(request.cwd, secrets_);
    entry["lang"] = rules::name_of(request.language);
    entry["code"] = for_log(request.code, secrets_, max_logged_code);
    entry["code_bytes"] = request.code.size();
    entry["code_sha256"] = base::sha256(request.code);
    entry["findings"] = logged_findings(request.report, secrets_);
    entry["grants"] = to_json(grants);
    append_entry(file_, entry);
    return id;
}

void AuditLog::record(const std::string& id, const Ending& ending) {
    std::vector<std::string> notes = ending.notes;
    for (std::string& note : notes) note = for_log(note, secrets_);

    json::object entry = log_entry("result", id);
    entry["status"] = ending.status;
    entry["exit_code"] = ending.exit_code;
    entry["wall_time_us"] = ending.wall_time.count();
    entry["backend"] = ending.backend;
    entry["notes"] = to_json(notes);
    json::array& denials = entry["denials"].emplace_array();
    for (const Denial& denial : ending.denials) {
        denials.push_back(json::object{{"kind", denial.kind},
                                       {"target", for_log(denial.target, secrets_)},
                                       {"flag", denial.flag},
                                       {"value", for_log(denial.value, secrets_)}});
    }
    append_entry(file_, entry);
}

}  // namespace stockade::gate
