#include <sys/stat.h>
#include <unistd.h>

#include "base/file.hpp"
#include "base/locked_folder.hpp"
#include "base/path.hpp"
#include "base/sha256.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace stockade::base;
using stockade::tests::TempDir;

TEST_CASE("a path is within a directory only at a component boundary") {
    CHECK(is_within("/a/b", "/a"));
    CHECK(is_within("/a", "/a"));
    CHECK(is_within("/a", "/"));
    CHECK_FALSE(is_within("/ab", "/a"));
    CHECK_FALSE(is_within("/a", ""));
}

TEST_CASE("real_path applies .. after a symlink, and survives loops and missing files") {
    const TempDir dir;
    dir.write("a/b/file", "");
    REQUIRE(::symlink("a/b", (dir / "link").c_str()) == 0);
    REQUIRE(::symlink("loop", (dir / "loop").c_str()) == 0);
    CHECK(real_path(dir / "link/../new//x/.") == dir / "a/new/x");
    CHECK(normal_path(dir / "link/../new") == dir / "new");
    CHECK(real_path(dir / "loop") == dir / "loop");
    CHECK(real_path(dir / "lin/x/../../link/file") == dir / "a/b/file");
    CHECK(real_path("/../..") == "/");
}

TEST_CASE("files are read up to a limit, and a FIFO is never waited for") {
    const TempDir dir;
    const std::string file = dir.write("file", std::string(2048, 'x'));
    CHECK(read_file(file, 2048).size() == 2048);
    CHECK_THROWS_WITH(read_file(file, 1024), mentions("larger than the limit of 1KiB"));
    CHECK_THROWS_WITH(read_file(dir / "none", 1), mentions("No such file"));
    CHECK(peek_file(file, 2) == "xx");
    REQUIRE(::mkfifo((dir / "fifo").c_str(), 0600) == 0);
    CHECK_FALSE(peek_file(dir / "fifo", 2));
}

TEST_CASE("remove_tree opens locked directories and follows no link") {
    const TempDir dir;
    const std::string kept = dir.write("kept/file", "");
    dir.write("tree/locked/file", "");
    REQUIRE(::symlink("../kept", (dir / "tree/link").c_str()) == 0);
    REQUIRE(::chmod((dir / "tree/locked").c_str(), 0) == 0);
    CHECK(remove_tree(dir / "tree"));
    CHECK(list_directory(dir.path()) == std::vector<std::string>{"kept"});
    CHECK(file_type(kept) == FileType::regular);
}

TEST_CASE("a locked folder clears up leftovers, spares those in use, and goes with its object") {
    const TempDir dir;
    dir.write("all/leftover/file", "");
    const LockedFolder first{dir / "all"};
    CHECK(file_type(dir / "all/leftover") == FileType::missing);
    {
        const LockedFolder second{dir / "all"};
        CHECK(list_directory(dir / "all").size() == 2);
    }
    CHECK(list_directory(dir / "all") == std::vector{std::string{file_name(first.path())}});
}

TEST_CASE("untrusted text cannot steer a terminal") {
    CHECK(printable("a\x1b[2J\r\n\xff é") == "a\\x1b[2J\\r\\n\\xff é");
    CHECK(printable(std::string{'\xe2', '\x80', '\xae'}) == "\\u202e");
    CHECK(to_valid_utf8("caf\xe9 \xed\xa0\x80 東🚀") == "caf\ufffd \ufffd\ufffd\ufffd 東🚀");
    CHECK(shell_quote("it's") == R"('it'\''s')");
    CHECK(shell_quote("") == "''");
}

TEST_CASE("durations and sizes") {
    CHECK(parse_duration("1.5s").count() == 1500);
    CHECK(format_duration(parse_duration("600")) == "10m");
    CHECK(parse_size("64 KiB") == 65536);
    CHECK(format_size(parse_size("2048m")) == "2GiB");
    for (const char* wrong : {"", "0", "-1s", "s", "1 fortnight", "nan", "1e99"}) {
        CAPTURE(wrong);
        CHECK_THROWS(parse_duration(wrong));
        CHECK_THROWS(parse_size(wrong));
    }
}

TEST_CASE("SHA-256 matches the published vector") {
    CHECK(sha256("abc") == "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}
