#include "base/text.hpp"

#include <random>

#include <boost/json/parse.hpp>

#include "gate/approvers.hpp"
#include "gate/diagnostics.hpp"
#include "gate/json.hpp"
#include "gate/position.hpp"
#include "gate/redact.hpp"
#include "support/catch.hpp"

namespace stockade::gate {
namespace {

rules::Finding finding_at(std::string_view code, std::string_view part) {
    const auto start = static_cast<std::uint32_t>(code.find(part));
    return {.rule = "r", .message = "why", .span = {start, static_cast<std::uint32_t>(start + part.size())}};
}

std::string rendered(std::string_view code, const rules::Finding& finding) {
    return render_findings({&finding, 1}, code, "job.sh", Palette{});
}

TEST_CASE("a finding reads like a compiler's diagnostic") {
    const std::string code = "cd src\nls; rm -r old\n";
    rules::Finding finding = finding_at(code, "rm -r old");
    finding.hint = "Move it.";
    finding.decided_by = "policy.toml:4";
    CHECK(rendered(code, finding) ==
          "job.sh:2:5: ask: why [r]\n"
          "      2 | ls; rm -r old\n"
          "        |     ^~~~~~~~~\n"
          "        = hint: Move it.\n"
          "        = set by: policy.toml:4\n");
}

TEST_CASE("the caret lines up with what is drawn") {
    const auto [code, part, source, caret] = GENERATE(table<std::string, std::string, std::string, std::string>({
        {"\trm x", "rm", "    rm x", "    ^~"},
        {"a\x1b\xff rm", "rm", "a\\x1b\\xff rm", "          ^~"},
        {"日本 rm 語", "rm 語", "日本 rm 語", "     ^~~~~"},
        {"e\u0301 rm", "rm", "e\u0301 rm", "  ^~"},
        {"rm a\nb", "rm a\nb", "rm a", "^~~~"},
        {"", "", "", "^"},
        {std::string(5000, 'a') + "rm" + std::string(5000, 'b'), "rm",
         "..." + std::string(30, 'a') + "rm" + std::string(68, 'b') + "...", std::string(33, ' ') + "^~"},
    }));
    CHECK_THAT(rendered(code, finding_at(code, part)), mentions("1 | " + source + "\n        | " + caret + "\n"));
}

TEST_CASE("lines and columns count characters, in any order of findings") {
    const std::string code = "é\xff x\n日 y";
    const std::vector findings{finding_at(code, "y"), finding_at(code, "x"), rules::Finding{.span = {99, 99}}};
    std::vector<std::size_t> numbers;
    for (const Position& position : locate(code, findings))
        numbers.insert(numbers.end(), {position.line, position.column});
    CHECK(numbers == std::vector<std::size_t>{2, 3, 1, 4, 2, 4});
}

TEST_CASE("a report's JSON has the documented shape") {
    using Kind = rules::Effect::Kind;
    const rules::Report report{.verdict = rules::Verdict::ask,
                               .findings = {finding_at("a rm", "rm")},
                               .effects = {{.kind = Kind::exec, .argv = {"rm", std::nullopt, "\xff"}},
                                           {.kind = Kind::remove},
                                           {.kind = Kind::connect, .target = "a.test"},
                                           {.kind = Kind::import, .target = "os"},
                                           {.kind = Kind::opaque, .target = "make"}}};
    const bool is_same = boost::json::parse(json_line(to_json(report, "a rm"))) == boost::json::parse(R"({
        "schema": 1, "verdict": "ask", "read_only": false,
        "findings": [{"rule": "r", "verdict": "ask", "message": "why", "hint": "",
                      "span": {"start": 2, "end": 4, "line": 1, "column": 3}}],
        "effects": [{"kind": "exec", "argv": ["rm", null, "\ufffd"]}, {"kind": "delete", "path": null},
                    {"kind": "connect", "host": "a.test"}, {"kind": "import", "module": "os"},
                    {"kind": "opaque", "reason": "make"}]})");
    CAPTURE(json_line(to_json(report, "a rm")));
    CHECK(is_same);
}

TEST_CASE("the prompt escapes every part, hides nothing, and says what yes opens") {
    const std::string sly = "\x1b[2K\r\u202e";
    const rules::Finding finding{
        sly, rules::Verdict::ask, sly, sly, {}, sly, {{rules::Grant::Kind::write_directory, sly}}, sly};
    Request request{
        .code = sly + std::string(50'000, ' ') + "tail", .name = sly, .cwd = sly, .report = {.findings = {finding}}};
    const std::string prompt = render_prompt(request, Palette{});
    CHECK_THAT(prompt, !mentions("\x1b") && !mentions("\r") && !mentions("\xe2\x80"));
    CHECK_THAT(prompt, mentions("tail") && mentions("whole directory \\x1b[2K\\r\\u202e") && mentions("[a]lways"));

    request.report.findings.emplace_back();
    CHECK_THAT(render_prompt(request, Palette{}), !mentions("always"));
}

TEST_CASE("secrets are redacted") {
    const std::string tail = "0123456789abcdefghij";
    const auto [text, expected] = GENERATE_COPY(table<std::string, std::string>({
        {"echo xknown-valuex", "echo x[redacted]x"},
        {"gh auth ghp_" + tail + " x", "gh auth [redacted] x"},
        {"echo eyJhbGci." + tail + ".sig;", "echo [redacted];"},
        {"git clone https://me:p@ss@a.test/r", "git clone https://me:[redacted]@a.test/r"},
        {"curl -H 'Authorization: Basic abc' a.test", "curl -H 'Authorization: [redacted]' a.test"},
        {R"(h = {"Authorization": "Bearer abc"})", R"(h = {"Authorization": "[redacted]"})"},
        {"curl -u me:abc a.test", "curl -u me:[redacted] a.test"},
        {"PGPASSWORD=abc psql; API_KEY='a b' x", "PGPASSWORD=[redacted] psql; API_KEY='[redacted]' x"},
        {"client_secret = \"abc\"", "client_secret = \"[redacted]\""},
        {"env['GH_TOKEN'] = 'abc'", "env['GH_TOKEN'] = '[redacted]'"},
        {"login --password abc -v", "login --password [redacted] -v"},
        {"curl 'a.test/?access_token=abc&x=1'", "curl 'a.test/?access_token=[redacted]&x=1'"},
        {"TOKEN=\"a$(reboot)\"", "TOKEN=\"[redacted]$(reboot)\""},
        {"-----BEGIN RSA PRIVATE KEY-----\n" + tail + "\nab\n-----END RSA PRIVATE KEY-----\nls\n",
         "-----BEGIN RSA PRIVATE KEY-----\n[redacted]\n[redacted]\n-----END RSA PRIVATE KEY-----\nls\n"},
    }));
    CHECK(redact(text, secret_values({{"MY_TOKEN", "known-value"}})) == expected);
}

TEST_CASE("redaction leaves ordinary code readable") {
    const std::string text = GENERATE("sorted(a, key=len, max_tokens=5)", "TOKEN=$OTHER make", "TOKEN= make",
                                      R"(grep "token:" a; echo "password="; ls "b")", "TOKEN_FILE=a.txt cd /home/dev",
                                      "curl http://a.test:80/a@b", "echo 1", "npm_config_cache_folder_name=x",
                                      "echo '-----BEGIN PRIVATE KEY-----'; rm -r a");
    CHECK(redact(text, secret_values({{"PWD", "/home/dev"}, {"A_TOKEN", "1"}})) == text);
}

TEST_CASE("no mix of fragments lets a known secret through") {
    const std::vector<std::string> secrets{"known-value"};
    const std::vector<std::string> fragments{"TOKEN", "=",  "'",      "\\\"",        " ",
                                             "-u",    ":",  "://",    "@",           "$(",
                                             "sk-",   "\n", "Bearer", "known-value", "-BEGIN PRIVATE KEY"};
    std::mt19937 random{1};
    for (int round = 0; round < 2000; ++round) {
        std::string text;
        for (int i = 0; i < 8; ++i) text += fragments[random() % fragments.size()];
        CAPTURE(text);
        REQUIRE_FALSE(base::contains(redact(text, secrets), secrets.front()));
    }
}

}  // namespace
}  // namespace stockade::gate
