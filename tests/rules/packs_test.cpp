#include "rules/catalog.hpp"
#include "support/catch.hpp"
#include "support/screening.hpp"

using namespace stockade;

TEST_CASE("each built-in rule matches its examples, and only those") {
    for (const std::string_view id : rules::builtin_rule_ids()) {
        const rules::Rule rule = rules::find_builtin_rule(id).value();
        for (const bool should_match : {true, false}) {
            for (const std::string& example : should_match ? rule.match : rule.not_match) {
                const std::string found = tests::rules_of(tests::screen_bash(example));
                CAPTURE(rule.id, example, found);
                CHECK(base::contains(' ' + found + ' ', ' ' + rule.id + ' ') == should_match);
            }
        }
    }
}

TEST_CASE("a program is found under its version and its family") {
    CHECK(rules::find_program("python3.12") == rules::find_program("python"));
    CHECK(rules::find_program("mkfs.btrfs") != nullptr);
    CHECK(rules::find_program("no-such-program") == nullptr);
    CHECK(rules::find_program("#git.clean") == nullptr);
}
