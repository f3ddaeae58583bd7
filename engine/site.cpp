#include "engine/site.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/file.hpp"
#include "base/path.hpp"
#include "rules/places.hpp"

namespace stockade::engine {
namespace {

/// Tells from two listings which paths are missing from home or its .config, sparing a system call for each.
class Absentees {
public:
    /// Knows of none if `home` is empty, and of none in the workspace.
    Absentees(const std::string& home, const std::string& workspace) {
        if (home.empty()) return;
        for (const std::string& folder : {base::join_path(home, ".config"), home}) {
            const bool is_plain = folder == home || base::file_type(folder) == base::FileType::directory;
            if (is_plain && !base::is_within(folder, workspace))
                listings_.emplace_back(folder, base::list_directory(folder));
        }
    }

    /// `rest` is a normal path below `folder`.
    bool operator()(std::string_view folder, std::string_view rest) const {
        return std::any_of(listings_.begin(), listings_.end(), [&](const auto& listing) {
            const auto& [listed, names] = listing;
            // A folder that cannot be listed seems empty.
            if (names.empty() || !base::is_within(folder, listed)) return false;
            const std::string_view way =
                folder == listed ? rest : folder.substr(listed.size() + (listed == "/" ? 0 : 1));
            const std::string_view name = way.substr(0, way.find('/'));
            return !name.empty() && name != "." && name != ".." &&
                   !std::binary_search(names.begin(), names.end(), name);
        });
    }

private:
    std::vector<std::pair<std::string, std::vector<std::string>>> listings_;
};

/// Covering what the user cannot open anyway, such as /etc/shadow, would cost a mount on every run.
bool is_out_of_reach(const Place& place) {
    return place.exists && base::is_within(place.real, "/etc") && ::access(place.real.c_str(), R_OK) != 0 &&
           ::access(place.real.c_str(), X_OK) != 0;
}

/// Whether showing a place that the user's settings name uncovers only what the user meant.
bool is_safe_to_show(const Place& place, const rules::Context& context) {
    const auto is_in_workspace = [&](const Link& link) { return base::is_within(link.path, context.workspace); };
    return place.exists && !base::is_within(context.host.home, place.real) && !base::is_within(place.real, "/dev") &&
           !base::is_within(place.real, context.workspace) &&
           std::none_of(place.links.begin(), place.links.end(), is_in_workspace);
}

std::vector<std::string> paths_that_run_later(const rules::Context& context, const Site& site, bool may_write_git,
                                              const rules::Omission& omits) {
    std::vector<std::string> paths = rules::startup_paths(context.host, omits);
    paths.insert(paths.end(), site.git.runs_later.begin(), site.git.runs_later.end());
    if (context.workspace.empty()) return paths;
    for (const std::string_view entry : rules::protected_workspace_entries()) {
        paths.push_back(base::join_path(context.workspace, entry));
    }
    if (!site.repository) return paths;
    if (std::string entry = base::join_path(context.workspace, ".git"); entry != site.repository->directory) {
        paths.push_back(std::move(entry));
    }
    if (may_write_git) {
        const std::vector<std::string> hooks = git::hook_directories(site.repository->common);
        paths.insert(paths.end(), hooks.begin(), hooks.end());
    }
    return paths;
}

}  // namespace

Site survey(const Setup& setup, const Scratch& scratch, const Allowance& allowance) {
    const rules::Context& context = setup.context;
    const base::Host& host = context.host;
    Site site{
        .scratch = scratch,
        .tools = setup.image.empty() ? rules::toolchain_paths(host, context.workspace) : std::vector<std::string>{},
        .repository = git::find_repository(context.workspace)};
    site.git = git::read_settings(host, context.workspace, site.repository, site.scratch.git());
    site.loan = arrange_loan(setup, allowance, scratch, site.git.may_sign);
    site.git.copies.insert(site.loan.files.begin(), site.loan.files.end());

    const bool opens_more = !allowance.grants.empty() || !setup.policy.filesystem.write.empty();
    if (site.repository && (opens_more || allowance.writes_git))
        site.worktree_files = git::worktree_files(*site.repository);
    Resolver resolver;
    for (const std::string& path : site.git.needed) {
        if (is_safe_to_show(resolver.resolve(path), context)) site.tools.push_back(base::normal_path(path));
    }
    // Nearly all of the listed paths are missing from home, and that matters only if they could be made.
    const bool is_home_writable = opens_more || base::is_within(host.home, context.workspace);
    const rules::Omission absentees = Absentees{is_home_writable ? "" : host.home, context.workspace};
    for (const std::string& path : rules::credential_paths(host, absentees)) {
        if (Place place = resolver.resolve(path); !is_out_of_reach(place)) site.credentials.push_back(std::move(place));
    }
    for (const std::string& path : paths_that_run_later(context, site, opens_more || allowance.writes_git, absentees)) {
        const bool stays_read_only =
            !opens_more && base::is_within(path, "/etc") && !base::is_within(path, context.workspace);
        if (!stays_read_only) site.runs_later.push_back(resolver.resolve(path));
    }
    for (const std::string& path : {host.config_directory(), host.cache_directory(), host.state_directory()}) {
        site.own.push_back(resolver.resolve(path));
    }
    site.state_directory = site.own.back().real;
    for (const std::string& path : setup.policy.files) site.own.push_back(resolver.resolve(path));
    return site;
}

}  // namespace stockade::engine
