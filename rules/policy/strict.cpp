#include "rules/policy/strict.hpp"

#include "base/text.hpp"

namespace stockade::rules {
namespace {

constexpr std::string_view builtins =
    ": [ break cd continue declare dirs echo exit export false getopts local mapfile popd printf pushd pwd read "
    "readarray readonly return set shift shopt test true type typeset umask unset wait";

/// The command that one of these runs has to be listed too.
constexpr std::string_view wrappers = "builtin command env exec nice nohup stdbuf time timeout xargs";

constexpr std::string_view read_only_tools =
    "base64 basename cat cksum cmp column comm cut date df diff dirname du egrep expand expr fgrep file fmt fold free "
    "grep head hexdump id join jq ls md5sum nl nproc od paste printenv ps readlink realpath rev rg seq sha1sum "
    "sha256sum sha512sum sleep stat strings tac tail tr tree tty uname unexpand uptime wc which whoami yes zcat";

constexpr std::string_view file_tools =
    "chmod cp find gunzip gzip ln mkdir mktemp mv patch rm rmdir sed sort split tar tee touch uniq unzip xxd zip";

constexpr std::string_view git_subcommands =
    "add apply blame branch cat-file check-ignore checkout cherry-pick commit describe diff grep init log ls-files "
    "ls-tree merge merge-base mv reflog reset restore rev-list rev-parse revert rm shortlog show show-ref stash status "
    "switch tag";

}  // namespace

Entries strict_commands() {
    Entries entries;
    const auto add = [&entries](std::string_view prefix, std::string_view names) {
        for (const std::string_view name : base::split(names, " "))
            entries.push_back({std::string{prefix}.append(name)});
    };
    for (const std::string_view names : {builtins, wrappers, read_only_tools, file_tools}) add("", names);
    add("git ", git_subcommands);
    return entries;
}

}  // namespace stockade::rules
