#include <fcntl.h>

#include "base/file.hpp"
#include "cli/arguments.hpp"
#include "cli/line_reader.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

namespace stockade::cli {
namespace {

using Texts = std::vector<std::string>;

struct Parsed {
    bool json = false;
    std::optional<std::string> code;
    Texts env;
    Operands operands;
};

Parsed parsed(const Texts& words) {
    Parsed result;
    const Syntax syntax{
        .name = "try",
        .options = {{"--json", "", &result.json}, {"-c,--code", "CODE", &result.code}, {"--env", "NAME", &result.env}}};
    result.operands = parse_arguments(syntax, words).value();
    return result;
}

TEST_CASE("a value is taken as it is") {
    const std::string value = GENERATE("", "--", "--json", "-x", "[a,b]", "[ -f x ]", "{}", "%%", "a=b", "++");
    const Parsed result = parsed({"-c", value, "--env", value, "--env=x", "file"});
    CHECK(result.code == value);
    CHECK(result.env == Texts{value, "x"});
    CHECK(result.operands.plain == Texts{"file"});
    CHECK_FALSE(result.json);
    CHECK_FALSE(result.operands.after_dashes);
}

TEST_CASE("nothing after the dashes is ours") {
    const Parsed result = parsed({"--json", "-", "--", "ls", "--help", "--", "-c"});
    CHECK(result.json);
    CHECK(result.operands.plain == Texts{"-"});
    CHECK(result.operands.after_dashes == Texts{"ls", "--help", "--", "-c"});
}

TEST_CASE("a wrong command line names its fault") {
    CHECK_THROWS_WITH(parsed({"--jsno"}), mentions("the nearest is --json"));
    CHECK_THROWS_WITH(parsed({"--json=false"}), mentions("--json"));
    CHECK_THROWS_WITH(parsed({"-c"}), mentions("--code"));
    CHECK_THROWS_WITH(parsed({"-c", "a", "-c", "b"}), mentions("stockade try --help"));
}

TEST_CASE("lines are split within the limit") {
    const std::string most(100'000, 'x');
    const auto [input, expected] = GENERATE_COPY(table<std::string, Texts>({
        {"", {}},
        {"a\n\nb\r\n", {"a", "", "b\r"}},
        {"a\nlast", {"a", "last"}},
        {most + "\n" + most + "x\nb", {most, "too long", "b"}},
        {most + most + most + "\nb\n" + most + most, {"too long", "b", "too long"}},
    }));
    const tests::TempDir folder;
    const base::Fd file = base::open_file(folder.write("input", input), O_RDONLY);
    LineReader reader{file.get(), most.size()};
    Texts lines;
    while (reader.fill()) {
        while (const auto line = reader.next()) lines.emplace_back(line->is_too_long ? "too long" : line->text);
    }
    CHECK(lines == expected);
}

}  // namespace
}  // namespace stockade::cli
