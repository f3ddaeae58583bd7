#include "gate/gate.hpp"

#include <sys/stat.h>

#include <thread>

#include <boost/json/parse.hpp>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "gate/approvers.hpp"
#include "gate/audit_log.hpp"
#include "gate/grant_store.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

namespace stockade::gate {
namespace {

using Outcome = Decision::Outcome;
using rules::Finding;
using rules::Grant;
using rules::Verdict;

Finding writing(const std::string& path) {
    return {.rule = "fs.write-outside", .subject = path, .grants = {{Grant::Kind::write_file, path}}};
}

Request asking(std::vector<Finding> findings) {
    return {.code = "true", .workspace = "/w", .report = {.verdict = Verdict::ask, .findings = std::move(findings)}};
}

Approver saying(Answer answer) {
    return [answer](const Request&) { return answer; };
}

std::string content_of(const std::string& path) {
    return base::read_file(path, 1 << 20);
}

TEST_CASE("only a report that asks is put to the approver") {
    const tests::TempDir state;
    int questions = 0;
    const Approver counting = [&questions](const Request&) {
        ++questions;
        return Answer::once;
    };
    CHECK(decide({}, counting, state.path()).outcome == Outcome::allowed);
    const Decision denial = decide(asking({writing("/a"), {.verdict = Verdict::deny}}), counting, state.path());
    CHECK(denial.outcome == Outcome::denied);
    CHECK(denial.grants.empty());
    CHECK(questions == 0);

    const Decision approval = decide(asking({writing("/b"), writing("/a"), writing("/b")}), counting, state.path());
    CHECK(approval.outcome == Outcome::approved);
    CHECK(approval.grants == std::vector<Grant>{{Grant::Kind::write_file, "/a"}, {Grant::Kind::write_file, "/b"}});
    CHECK(GrantStore{state.path()}.list().empty());
}

TEST_CASE("no approver, a no and a failure all decline") {
    const tests::TempDir state;
    const Approver failing = [](const Request&) -> Answer { throw base::Error{"broken"}; };
    for (const Approver& approver : {Approver{}, saying(Answer::no), failing}) {
        const Decision decision = decide(asking({writing("/a")}), approver, state.path());
        CHECK(decision.outcome == Outcome::declined);
        CHECK(decision.grants.empty());
        CHECK_FALSE(decision.reason.empty());
    }
}

TEST_CASE("always covers the same findings in the same workspace, and nothing else") {
    const tests::TempDir state;
    const auto unattended = [&state](const Request& request) { return decide(request, {}, state / "new").outcome; };
    const Finding unknown{.rule = "shell.unparsed"};
    decide(asking({writing("/caf\xe9"), writing("/a"), unknown}), saying(Answer::always), state / "new");

    CHECK(unattended(asking({writing("/a"), writing("/caf\xe9")})) == Outcome::remembered);
    CHECK(decide(asking({writing("/a")}), {}, state / "new").grants == writing("/a").grants);

    Finding other_rule = writing("/a");
    other_rule.rule = "fs.delete-outside";
    Finding wider = writing("/a");
    wider.grants.push_back({Grant::Kind::write_directory, "/"});
    for (const Finding& uncovered : {writing("/ab"), writing("/caf\xe8"), other_rule, wider, unknown}) {
        CHECK(unattended(asking({writing("/a"), uncovered})) == Outcome::declined);
    }
    Request elsewhere = asking({writing("/a")});
    elsewhere.workspace = "/w/sub";
    CHECK(unattended(elsewhere) == Outcome::declined);
    CHECK(unattended(asking({})) == Outcome::declined);

    Finding now_denied = writing("/a");
    now_denied.verdict = Verdict::deny;
    CHECK(unattended(asking({now_denied})) == Outcome::denied);
}

TEST_CASE("revoking takes all the ids or none") {
    const tests::TempDir state;
    const GrantStore store{state.path()};
    store.remember(asking({writing("/a"), writing("/b"), writing("/a")}));
    const std::string first = store.list().at(0).id();
    CHECK_THROWS_WITH(store.revoke({first, "nope"}), mentions("nope"));
    CHECK(store.list().size() == 2);
    store.revoke({first});
    CHECK_FALSE(store.covers(asking({writing("/a")})));
    CHECK(store.covers(asking({writing("/b")})));
}

TEST_CASE("concurrent writers lose no grant") {
    const tests::TempDir state;
    const GrantStore store{state.path()};
    {
        std::vector<std::jthread> writers;
        writers.reserve(12);
        for (int i = 0; i < 12; ++i) {
            writers.emplace_back([&store, i] { store.remember(asking({writing(std::to_string(i))})); });
        }
    }
    CHECK(store.list().size() == 12);
}

TEST_CASE("a damaged file of grants is an error, and is left alone") {
    const std::string content = GENERATE("", "{oops", "[]", R"({"version": 2, "remembered": []})",
                                         R"({"version": 1, "remembered": [{"rule": 7}]})");
    CAPTURE(content);
    const tests::TempDir state;
    const std::string file = state.write("grants.json", content);
    CHECK_THROWS_WITH(decide(asking({writing("/a")}), saying(Answer::always), state.path()), mentions(file));
    CHECK_THROWS_WITH(GrantStore{state.path()}.remember(asking({writing("/a")})), mentions(file));
    CHECK(content_of(file) == content);
}

TEST_CASE("an approver program decides by its exit status") {
    const tests::TempDir folder;
    Request request = asking({writing("/a")});
    request.code.assign(200'000, '#');  // More than a pipe holds, and never read.
    CHECK(ask_program(request, "true") == Answer::once);
    CHECK(ask_program(request, "false") == Answer::no);
    CHECK_THROWS_WITH(ask_program(request, folder / "missing"), mentions("No such file"));
    CHECK_THROWS_WITH(approver_named("cmd:", {}), mentions("not an approver"));
}

TEST_CASE("the audit log has one private, redacted and bounded line for each event") {
    const tests::TempDir home;
    const base::Host host{home.path(), {{"API_TOKEN", "canary-1234"}}};
    Request request = asking({{.rule = "net.connect", .message = "sends canary-1234"}});
    request.code = "echo canary-1234 \xff\n" + std::string(100'000, '#');
    const std::string id = AuditLog{host}.record(request, {.outcome = Outcome::approved});
    AuditLog{host}.record(id, {.status = "exited", .exit_code = 3, .notes = {"saw canary-1234"}});

    const std::string path = host.state_directory() + "/audit.jsonl";
    const std::string log = content_of(path);
    CHECK_THAT(log, !mentions("canary"));
    CHECK(log.size() < 20'000);
    const auto lines = base::split(log, "\n");
    REQUIRE(lines.size() == 2);
    const auto decision = boost::json::parse(lines[0]);
    const auto result = boost::json::parse(lines[1]);
    CHECK(decision.at("outcome").as_string() == "approved");
    CHECK(decision.at("code_sha256").as_string() == base::sha256(request.code));
    CHECK(result.at("id").as_string() == id);
    CHECK(result.at("exit_code").as_int64() == 3);

    struct stat status {};
    REQUIRE(::stat(path.c_str(), &status) == 0);
    CHECK((status.st_mode & 0777) == 0600);
}

}  // namespace
}  // namespace stockade::gate
