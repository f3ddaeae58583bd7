#include <algorithm>

#include "base/text.hpp"
#include "rules/places.hpp"

namespace stockade::rules {
namespace {

/// Keys whose every value is harmless. "section.*" is any name without a subsection; a `*` in the middle is any
/// subsection. After git-config(1).
// clang-format off
constexpr std::string_view harmless_keys[] = {
    "user.name", "user.email", "user.useconfigonly", "user.signingkey", "author.*", "committer.*",
    "core.repositoryformatversion", "core.filemode", "core.logallrefupdates", "core.ignorecase", "core.symlinks",
    "core.precomposeunicode", "core.autocrlf", "core.safecrlf", "core.eol", "core.quotepath", "core.whitespace",
    "core.abbrev", "core.commentchar", "core.compression", "core.longpaths", "core.preloadindex", "core.trustctime",
    "core.untrackedcache", "core.commitgraph", "core.sparsecheckout", "core.sparsecheckoutcone", "core.bare",
    "extensions.objectformat", "extensions.refstorage", "extensions.worktreeconfig", "extensions.relativeworktrees",
    "index.*", "feature.*", "pack.*", "advice.*", "color.*", "color.*.*", "column.*", "i18n.*", "rerere.*", "status.*",
    "grep.*", "log.date", "log.decorate", "log.follow", "log.abbrevcommit", "apply.*", "init.defaultbranch",
    "branch.*", "branch.*.merge", "branch.*.rebase", "branch.*.description", "branch.*.vscode-merge-base",
    "branch.*.gh-merge-base", "checkout.defaultremote", "tag.sort", "commit.verbose", "commit.cleanup",
    "remote.*.fetch", "remote.*.tagopt", "remote.*.prune", "remote.*.prunetags", "remote.*.promisor",
    "remote.*.partialclonefilter", "remote.*.skipdefaultupdate", "remote.*.gh-resolved",
    "fetch.prune", "fetch.prunetags", "fetch.parallel", "pull.rebase", "pull.ff", "push.default",
    "push.autosetupremote", "push.followtags", "merge.ff", "merge.conflictstyle", "merge.log", "merge.renames",
    "merge.renamelimit", "merge.autostash", "rebase.autostash", "rebase.autosquash", "rebase.updaterefs",
    "diff.algorithm", "diff.renames", "diff.renamelimit", "diff.context", "diff.colormoved", "diff.noprefix",
    "diff.mnemonicprefix", "diff.submodule", "blame.ignorerevsfile", "gc.auto", "gc.autodetach", "maintenance.auto",
    "commit.gpgsign", "tag.gpgsign", "submodule.active", "submodule.recurse", "submodule.*.active",
    "submodule.*.branch", "submodule.*.ignore", "submodule.*.shallow", "submodule.*.fetchrecursesubmodules",
    "receive.denynonfastforwards", "lfs.repositoryformatversion",
};
// clang-format on

/// Keys that hold the name of a remote, or its address.
constexpr std::string_view address_keys[] = {
    "remote.*.url",    "remote.*.pushurl",    "remote.pushdefault",
    "branch.*.remote", "branch.*.pushremote", "submodule.*.url",
};

/// `helper::address` and an unknown `scheme://` both start a program named by the address.
bool is_ordinary_address(std::string_view address) {
    const auto is_control = [](char c) { return static_cast<unsigned char>(c) < ' '; };
    if (address.starts_with('-') || std::any_of(address.begin(), address.end(), is_control)) return false;
    const std::size_t colon = address.find(':');
    if (colon == std::string_view::npos || address.find('/') < colon) return true;
    const std::string_view rest = address.substr(colon + 1);
    if (!rest.starts_with("//")) return !rest.starts_with(':') || base::contains(address.substr(0, colon), "[");
    return !rest.starts_with("//-") &&
           base::is_one_of(address.substr(0, colon), {"https", "http", "ssh", "git", "git+ssh", "ssh+git", "file"});
}

}  // namespace

bool is_harmless_git_setting(std::string_view key, std::string_view value) {
    const std::size_t first = key.find('.');
    const std::size_t last = key.rfind('.');
    if (first == std::string_view::npos) return false;
    const std::string stem = base::to_lower(key.substr(0, first)) + (first == last ? "." : ".*.");
    const std::string shape = stem + base::to_lower(key.substr(last + 1));
    const std::string any_name = stem + '*';
    const auto matches = [&](std::string_view entry) { return entry == shape || entry == any_name; };

    if (std::any_of(std::begin(harmless_keys), std::end(harmless_keys), matches)) return true;
    if (std::any_of(std::begin(address_keys), std::end(address_keys), matches)) return is_ordinary_address(value);
    // With a leading "!" it is a command.
    if (shape == "submodule.*.update") return base::is_one_of(value, {"checkout", "rebase", "merge", "none"});
    if (shape == "core.fsmonitor") return value == "false";
    return false;
}

}  // namespace stockade::rules
