#include "gate/audit_log.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/json_writer.hpp"
#include "base/locked_folder.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "gate/json.hpp"
#include "gate/redact.hpp"

namespace stockade::gate {
namespace {

constexpr off_t full_log_size = 8 << 20;
constexpr int old_logs_kept = 4;
constexpr std::size_t max_logged_code = 16 << 10;
constexpr std::size_t max_logged_text = 4 << 10;
constexpr std::size_t max_logged_findings = 32;
constexpr std::size_t max_logged_items = 32;

/// By the calendar types, since gmtime would first load the time zone.
std::string utc_timestamp() {
    using namespace std::chrono;
    const auto now = floor<milliseconds>(system_clock::now());
    const auto midnight = floor<days>(now);
    const year_month_day date{midnight};
    const hh_mm_ss time{now - midnight};
    std::string text = "0000-00-00T00:00:00.000Z";
    const auto put = [&text](std::size_t end, std::int64_t number) {
        for (; number > 0 && end > 0; number /= 10) text[--end] = static_cast<char>('0' + number % 10);
    };
    put(4, int{date.year()});
    put(7, unsigned{date.month()});
    put(10, unsigned{date.day()});
    put(13, time.hours().count());
    put(16, time.minutes().count());
    put(19, time.seconds().count());
    put(23, time.subseconds().count());
    return text;
}

std::uint64_t random_number() {
    std::uint64_t bits = 0;
    base::checked(::getrandom(&bits, sizeof bits, 0), "get", "random bytes");
    return bits;
}

std::string run_id(std::uint64_t number) {
    constexpr std::string_view digits = "0123456789abcdef";
    std::string id(16, '0');
    for (auto digit = id.rbegin(); digit != id.rend(); ++digit, number /= 16) *digit = digits[number % 16];
    return id;
}

base::JsonWriter log_entry(std::string_view event, std::string_view id) {
    base::JsonWriter entry;
    entry.number("version", audit_log_version).text("time", utc_timestamp()).text("event", event).text("id", id);
    return entry;
}

/// Redacts before it cuts, since half a secret would no longer be recognised.
std::string for_log(std::string_view text, std::span<const std::string> secrets, std::size_t limit = max_logged_text) {
    std::string clean = redact(text, secrets);
    if (clean.size() > limit) clean.replace(limit, std::string::npos, "[cut]");
    return clean;
}

/// The strictest first, so that the cap never drops the reason for a denial.
std::vector<base::JsonWriter> logged_findings(const rules::Report& report, std::span<const std::string> secrets) {
    std::vector<base::JsonWriter> logged;
    for (const rules::Verdict verdict : {rules::Verdict::deny, rules::Verdict::ask}) {
        for (const rules::Finding& finding : report.findings) {
            if (finding.verdict != verdict || logged.size() == max_logged_findings) continue;
            logged.emplace_back()
                .text("rule", finding.rule)
                .text("verdict", rules::name_of(verdict))
                .text("message", for_log(finding.message, secrets));
        }
    }
    return logged;
}

base::Fd open_for_appending(const std::string& path) {
    base::make_directories(std::string{base::parent_path(path)});
    return base::open_file(path, O_WRONLY | O_APPEND | O_CREAT, 0600);
}

/// Age 0 is the file that is being written.
std::string aged_path(const std::string& path, int age) {
    return age == 0 ? path : fmt::format("{}.{}", path, age);
}

/// Empty if it cannot be had.
base::Fd lock_rotation(const std::string& path, int operation) {
    const int creates = operation == LOCK_EX ? O_CREAT : 0;
    base::Fd lock{::open((path + ".lock").c_str(), O_RDONLY | O_CLOEXEC | creates, 0600)};
    if (lock && !base::wait_for_lock(lock, operation)) lock.reset();
    return lock;
}

/// If that fails the file only goes on growing, and nothing is lost.
void rotate_if_full(const std::string& path) {
    const base::Fd lock = lock_rotation(path, LOCK_EX);
    struct stat status {};
    if (!lock || ::stat(path.c_str(), &status) < 0 || status.st_size < full_log_size) return;
    for (int age = old_logs_kept; age > 0; --age) {
        if (::rename(aged_path(path, age - 1).c_str(), aged_path(path, age).c_str()) < 0 && errno != ENOENT) return;
    }
}

}  // namespace

std::string audit_log_path(const base::Host& host) {
    return base::join_path(host.state_directory(), "audit.jsonl");
}

std::vector<AuditFile> open_audit_files(const base::Host& host) {
    const std::string current = audit_log_path(host);
    const base::Fd lock = lock_rotation(current, LOCK_SH);
    std::vector<AuditFile> files;
    for (int age = old_logs_kept; age >= 0; --age) {
        const std::string path = aged_path(current, age);
        if (base::file_type(path) != base::FileType::missing) files.push_back({path, base::open_file(path, O_RDONLY)});
    }
    return files;
}

AuditLog::AuditLog(const base::Host& host, const std::vector<std::string>& more_secrets)
    : path_{audit_log_path(host)}, secrets_{secret_values(host.environment)}, next_id_{random_number()} {
    secrets_.insert(secrets_.end(), more_secrets.begin(), more_secrets.end());
    file_ = open_for_appending(path_);
}

void AuditLog::append(const std::string& line) {
    // Only a full file is ever renamed, so its size also tells a writer that another has rotated it.
    // Not fstat: once a file's times have been asked for, the next write has to store new ones.
    struct statx status {};
    base::checked(::statx(file_.get(), "", AT_EMPTY_PATH, STATX_SIZE | STATX_NLINK, &status), "examine",
                  "the audit log");
    if (status.stx_size >= full_log_size || status.stx_nlink == 0) {
        rotate_if_full(path_);
        file_ = open_for_appending(path_);
    }
    // One write to a file opened for appending, so that the lines of concurrent runs do not mix.
    base::write_all(file_.get(), line, "the audit log");
}

std::string AuditLog::record(const Request& request, const Decision& decision, const HookNote& hook) {
    std::vector<base::JsonWriter> grants;
    for (const rules::Grant& grant : decision.grants) {
        grants.emplace_back().text("kind", name_of(grant.kind)).text("target", for_log(grant.target, secrets_));
    }

    // An odd step passes every number before it repeats one, and a large one keeps neighbours from looking alike.
    std::string id = run_id(next_id_ += 0x9e3779b97f4a7c15);
    base::JsonWriter entry = log_entry("decision", id);
    const bool is_open = hook.answer == "ask" || decision.is_passed_on;
    entry.text("outcome", is_open ? "asked" : name_of(decision.outcome));
    if (decision.is_preview) entry.flag("is_preview", true);
    if (!hook.host.empty()) entry.text("host", hook.host).text("tool", hook.tool).text("answer", hook.answer);
    if (!is_open && !decision.reason.empty()) entry.text("reason", for_log(decision.reason, secrets_));
    entry.text("workspace", for_log(request.workspace, secrets_));
    entry.text("cwd", for_log(request.cwd, secrets_));
    entry.text("lang", rules::name_of(request.language));
    entry.text("code", for_log(request.code, secrets_, max_logged_code));
    entry.number("code_bytes", std::ssize(request.code));
    entry.text("code_sha256", base::sha256(request.code));
    entry.objects("findings", logged_findings(request.report, secrets_));
    entry.objects("grants", grants);
    append(entry.line());
    return id;
}

void AuditLog::record(const std::string& id, const Ending& ending) {
    std::vector<std::string> notes = ending.notes;
    for (std::string& note : notes) note = for_log(note, secrets_);
    std::vector<base::JsonWriter> denials;
    for (const Denial& denial : ending.denials) {
        denials.emplace_back()
            .text("kind", denial.kind)
            .text("target", for_log(denial.target, secrets_))
            .text("flag", denial.flag)
            .text("value", for_log(denial.value, secrets_));
    }

    base::JsonWriter entry = log_entry("result", id);
    entry.text("status", ending.status);
    entry.number("exit_code", ending.exit_code);
    entry.number("wall_time_us", ending.wall_time.count());
    entry.text("backend", ending.backend);
    if (!ending.preview.empty()) entry.text("preview", ending.preview);
    entry.texts("notes", notes);
    entry.objects("denials", denials);
    append(entry.line());
}

void AuditLog::record(const WorkspaceEdit& edit) {
    const auto first_of = [this](const std::vector<std::string>& texts) {
        std::vector<std::string> logged;
        for (const std::string& text : texts) {
            if (logged.size() < max_logged_items) logged.push_back(for_log(text, secrets_));
        }
        return logged;
    };
    base::JsonWriter entry = log_entry(edit.event, edit.preview);
    entry.text("outcome", edit.outcome);
    entry.text("workspace", for_log(edit.workspace, secrets_));
    entry.number("path_count", std::ssize(edit.paths));
    entry.texts("paths", first_of(edit.paths));
    entry.texts("notes", first_of(edit.notes));
    append(entry.line());
}

}  // namespace stockade::gate
