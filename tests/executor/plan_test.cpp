#include "executor/plan.hpp"

#include <map>
#include <random>

#include "base/path.hpp"
#include "executor/output.hpp"
#include "support/catch.hpp"

namespace stockade::executor {
namespace {

using Kind = Entry::Kind;
using Lines = std::vector<std::string>;

constexpr Access read = Access::read;
constexpr Access write = Access::write;
constexpr Access deny = Access::deny;

Entry made_up_host(const std::string& path) {
    static const std::map<std::string, Entry> files{
        {"/bin", {Kind::symlink, "usr/bin"}},
        {"/usr/bin/sh", {Kind::file}},
        {"/etc/shadow", {Kind::file}},
        {"/home/.ssh/known_hosts", {Kind::file}},
        {"/home/tools", {Kind::symlink, "../etc/../usr"}},
        {"/loop", {Kind::symlink, "/loop"}},
        {"/state/tmp", {Kind::directory}},
        {"/tmp/ws", {Kind::directory}},
        {"/ws/a/b/key", {Kind::file}},
        {"/ws/inward", {Kind::symlink, "a"}},
        {"/ws/outward", {Kind::symlink, "/home"}},
        {"/ws/locked/key", {Kind::unreachable}},
    };
    if (const auto found = files.find(path); found != files.end()) return found->second;
    const bool has_children = std::ranges::any_of(files, [&](auto& file) { return base::is_within(file.first, path); });
    return {has_children ? Kind::directory : Kind::missing};
}

/// The steps that `rules` add to those of an empty sandbox.
Lines steps_for(const std::vector<PathRule>& rules, const std::string& cwd = "/") {
    const Lines names{"mkdir", "touch", "link", "read", "write", "device", "cover",
                      "pin",   "tmpfs", "shm",  "tmp",  "pts",   "proc",   "seal"};
    const std::vector<Step> always = plan_layout({}, "/", made_up_host).steps;
    Lines lines;
    for (const Step& step : plan_layout(rules, cwd, made_up_host).steps) {
        if (std::ranges::find(always, step) != always.end()) continue;
        lines.push_back(names.at(static_cast<std::size_t>(step.kind)) + " " + step.path);
    }
    return lines;
}

TEST_CASE("a layout has the steps that its rules need, and no more") {
    const auto [name, rules, expected] = GENERATE(table<std::string, std::vector<PathRule>, Lines>({
        {"missing", {{"/nowhere", write}, {"/loop", read}, {"/etc/shadow/x", read}}, {}},
        {"hidden already", {{"/home/.ssh", deny}}, {}},
        {"the sandbox's own", {{"/proc", write}, {"/dev", read}, {"/dev/stdout", write}}, {}},
        {"redundant", {{"/usr/bin", read}, {"/usr", read}, {"/bin", read}}, {"mkdir /usr", "read /usr"}},
        {"the later wins", {{"/ws", write}, {"/ws", read}}, {"mkdir /ws", "read /ws"}},
        {"a denied file", {{"/etc/shadow", deny}, {"/etc", read}}, {"mkdir /etc", "read /etc", "cover /etc/shadow"}},
        {"shown below a denial",
         {{"/home", read}, {"/home/.ssh", deny}, {"/home/.ssh/known_hosts", read}},
         {"mkdir /home", "read /home", "tmpfs /home/.ssh", "touch /home/.ssh/known_hosts",
          "read /home/.ssh/known_hosts", "seal /home/.ssh"}},
        {"pinned ancestors",
         {{"/ws", write}, {"/ws/a/b/key", deny}},
         {"mkdir /ws", "write /ws", "pin /ws/a", "pin /ws/a/b", "cover /ws/a/b/key"}},
        {"links on the way",
         {{"/home/tools", read}},
         {"mkdir /usr", "read /usr", "mkdir /home", "mkdir /etc", "link /home/tools"}},
        {"a planted link does not widen",
         {{"/ws", write}, {"/ws/outward", read}},
         {"mkdir /ws", "write /ws", "pin /ws/outward"}},
        {"a planted link narrows",
         {{"/ws", write}, {"/ws/inward", read}},
         {"mkdir /ws", "write /ws", "read /ws/a", "pin /ws/inward"}},
        {"a locked directory",
         {{"/ws", write}, {"/ws/locked/key", deny}},
         {"mkdir /ws", "write /ws", "tmpfs /ws/locked", "seal /ws/locked"}},
        {"a workspace under a private /tmp",
         {{"/tmp/ws", write}, {"/tmp", write, "/state/tmp"}},
         {"mkdir /tmp", "write /tmp", "mkdir /tmp/ws", "write /tmp/ws"}},
        {"no mount point among the user's files",
         {{"/home", write}, {"/home/.cache", write, "/state/tmp"}},
         {"mkdir /home", "write /home"}},
    }));
    CAPTURE(name);
    CHECK(steps_for(rules) == expected);
}

TEST_CASE("a hidden working directory is empty, and a denied or missing one is an error") {
    CHECK(steps_for({}, "/home") == Lines{"mkdir /home"});
    CHECK_THROWS_WITH(steps_for({{"/ws", write}, {"/ws/a", deny}}, "/ws/a/b"), mentions("denies"));
    CHECK_THROWS_WITH(steps_for({}, "/nowhere"), mentions("no such directory"));
}

TEST_CASE("what cannot be planned is named") {
    CHECK_THROWS_WITH(steps_for({{"ws", read}}), mentions("absolute path"));
    CHECK_THROWS_WITH(steps_for({{"/tmp", write, "/nowhere"}}), mentions("/nowhere"));
    CHECK_THROWS_WITH(make_plan({}, {.cwd = "/"}, {}), mentions("no command"));
    CHECK_THROWS_WITH(make_plan({}, {.argv = {std::string{"a\0b", 3}}, .cwd = "/"}, {}), mentions("NUL"));
    CHECK_THROWS_WITH(make_plan({}, {{"true"}, {{"A=B", ""}}, "/"}, {}), mentions("A=B"));
}

TEST_CASE("a plan survives encoding, and a part of one is refused") {
    const Plan plan = make_plan({}, {{"echo", "", "\xff"}, {{"A", "b=c"}}, "/", Streams::inherit, {7}}, {});
    const std::string bytes = encode(plan);
    const Plan copy = decode_plan(bytes);
    CHECK(copy.layout.steps == plan.layout.steps);
    CHECK(copy.argv == plan.argv);
    CHECK(copy.environment == Lines{"A=b=c"});
    CHECK(encode(copy) == bytes);
    CHECK_THROWS_WITH(decode_plan(std::string_view{bytes}.substr(0, bytes.size() - 1)), mentions("cut short"));
}

TEST_CASE("clipping keeps the head and the tail however the stream is cut up") {
    std::mt19937 random{1};
    for (int round = 0; round < 300; ++round) {
        const std::size_t limit = random() % 40;
        std::string stream(random() % 120, ' ');
        for (char& byte : stream) byte = static_cast<char>('a' + random() % 26);

        Clipper clipper{limit};
        std::string kept;
        for (std::size_t at = 0, size = 0; at < stream.size(); at += size) {
            size = 1 + random() % 30;
            kept += clipper.add(std::string_view{stream}.substr(at, size));
        }
        kept += clipper.rest();

        std::string expected = stream;
        if (stream.size() > limit) {
            const std::size_t omitted = stream.size() - limit;
            expected.replace(limit - limit / 2, omitted,
                             "\n[stockade: " + std::to_string(omitted) + " bytes omitted]\n");
        }
        CHECK(kept == expected);
        CHECK(clipper.truncated() == (stream.size() > limit));
    }
}

}  // namespace
}  // namespace stockade::executor
