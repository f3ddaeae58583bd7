#include "gate/grant_store.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include <boost/json/parse.hpp>
#include <boost/json/serialize.hpp>
#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "base/units.hpp"
#include "gate/json.hpp"

namespace stockade::gate {
namespace {

namespace json = boost::json;

constexpr int store_version = 1;
constexpr std::size_t max_store_size = 16 << 20;
constexpr std::size_t id_digits = 10;

/// Writers take turns. Readers need no lock, since the file is replaced by rename.
base::Fd lock_for_writing(const std::string& directory) {
    base::make_directories(directory);
    const std::string path = base::join_path(directory, "grants.lock");
    base::Fd lock = base::open_file(path, O_RDWR | O_CREAT);
    while (::flock(lock.get(), LOCK_EX) != 0) {
        if (errno != EINTR) base::throw_errno("lock", path);
    }
    return lock;
}

const json::value& member(const json::value& object, std::string_view key, json::kind kind) {
    const json::value* found = object.is_object() ? object.get_object().if_contains(key) : nullptr;
    if (found == nullptr || found->kind() != kind) {
        throw base::Error{fmt::format("\"{}\" is missing or of the wrong type", key)};
    }
    return *found;
}

std::string text_member(const json::value& object, std::string_view key) {
    return std::string{member(object, key, json::kind::string).get_string()};
}

rules::Grant read_grant(const json::value& stored) {
    using enum rules::Grant::Kind;
    const std::string name = text_member(stored, "kind");
    for (const auto kind : {read, write_file, write_directory, connect, agent}) {
        if (name == name_of(kind)) return {kind, text_member(stored, "target")};
    }
    throw base::Error{fmt::format("\"{}\" is not a kind of grant", name)};
}

std::vector<RememberedGrant> read_entries(std::string_view text) {
    json::error_code error;
    json::parse_options options;
    options.allow_invalid_utf8 = true;
    const json::value root = json::parse(text, error, {}, options);
    if (error) throw base::Error{"it is not valid JSON"};
    if (const auto version = member(root, "version", json::kind::int64).get_int64(); version != store_version) {
        throw base::Error{fmt::format("it has version {}, and this stockade reads version {}", version, store_version)};
    }
    std::vector<RememberedGrant> entries;
    for (const json::value& stored : member(root, "remembered", json::kind::array).get_array()) {
        RememberedGrant entry{text_member(stored, "workspace"), text_member(stored, "rule"),
                              text_member(stored, "subject")};
        for (const json::value& grant : member(stored, "grants", json::kind::array).get_array()) {
            entry.grants.push_back(read_grant(grant));
        }
        entries.push_back(std::move(entry));
    }
    return entries;
}

bool is_covered(const rules::Finding& finding, const std::string& workspace,
                const std::vector<RememberedGrant>& entries) {
    return std::any_of(entries.begin(), entries.end(), [&](const RememberedGrant& entry) {
        const auto is_held = [&entry](const rules::Grant& grant) {
            return std::find(entry.grants.begin(), entry.grants.end(), grant) != entry.grants.end();
        };
        return entry.subject == finding.subject && entry.rule == finding.rule && entry.workspace == workspace &&
               std::all_of(finding.grants.begin(), finding.grants.end(), is_held);
    });
}

}  // namespace

std::string RememberedGrant::id() const {
    return base::sha256(json::serialize(to_json(*this))).substr(0, id_digits);
}

bool can_be_remembered(const rules::Report& report) {
    const auto has_subject = [](const rules::Finding& finding) { return !finding.subject.empty(); };
    return !report.findings.empty() && std::all_of(report.findings.begin(), report.findings.end(), has_subject);
}

std::vector<RememberedGrant> GrantStore::list() const {
    const std::string file = path();
    const base::Fd stored{::open(file.c_str(), O_RDONLY | O_CLOEXEC)};
    if (!stored && errno == ENOENT) return {};
    if (!stored) base::throw_errno("open", file);
    const std::string text = base::read_all(stored.get(), max_store_size, file);
    try {
        return read_entries(text);
    } catch (const base::Error& error) {
        throw base::Error{fmt::format("cannot use the remembered grants in {}: {}; repair the file or delete it", file,
                                      error.what())};
    }
}

bool GrantStore::covers(const Request& request) const {
    if (!can_be_remembered(request.report)) return false;
    const std::vector<RememberedGrant> entries = list();
    return std::all_of(request.report.findings.begin(), request.report.findings.end(),
                       [&](const rules::Finding& finding) { return is_covered(finding, request.workspace, entries); });
}

void GrantStore::remember(const Request& request) const {
    const base::Fd lock = lock_for_writing(directory_);
    std::vector<RememberedGrant> entries = list();
    for (const rules::Finding& finding : request.report.findings) {
        if (finding.subject.empty() || is_covered(finding, request.workspace, entries)) continue;
        entries.push_back({request.workspace, finding.rule, finding.subject, finding.grants});
    }
    save(entries);
}

void GrantStore::revoke(const std::vector<std::string>& ids) const {
    const base::Fd lock = lock_for_writing(directory_);
    const std::set<std::string> wanted{ids.begin(), ids.end()};
    std::set<std::string> unknown = wanted;
    std::vector<RememberedGrant> kept;
    for (RememberedGrant& entry : list()) {
        const std::string id = entry.id();
        unknown.erase(id);
        if (!wanted.contains(id)) kept.push_back(std::move(entry));
    }
    if (!unknown.empty()) throw base::Error{fmt::format("no remembered grant has the id \"{}\"", *unknown.begin())};
    save(kept);
}

std::string GrantStore::path() const {
    return base::join_path(directory_, "grants.json");
}

void GrantStore::save(const std::vector<RememberedGrant>& entries) const {
    json::array stored;
    for (const RememberedGrant& entry : entries) stored.push_back(to_json(entry));
    // Bytes that are not UTF-8 stay as they are: replacing them would make one path stand for another.
    const std::string text = json::serialize(json::object{{"version", store_version}, {"remembered", stored}}) + '\n';
    if (text.size() > max_store_size) {
        throw base::Error{fmt::format("{} would grow past {}", path(), base::format_size(max_store_size))};
    }
    base::replace_file(path(), text);
}

}  // namespace stockade::gate
