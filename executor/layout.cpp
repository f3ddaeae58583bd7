#include "executor/layout.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"

namespace stockade::executor {
namespace {

using Kind = Entry::Kind;
using Do = Step::Kind;

constexpr std::array devices{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"};
constexpr std::array<std::pair<const char*, const char*>, 5> device_links{{
    {"/dev/ptmx", "pts/ptmx"},
    {"/dev/fd", "/proc/self/fd"},
    {"/dev/stdin", "/proc/self/fd/0"},
    {"/dev/stdout", "/proc/self/fd/1"},
    {"/dev/stderr", "/proc/self/fd/2"},
}};
// Programs name their loader and their interpreter through these, whatever the rules call the same files.
constexpr std::array system_links{"/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"};

/// Whether the sandbox has its own file at `path`, which no rule replaces.
bool is_private(std::string_view path) {
    if (!path.starts_with("/dev")) return base::is_within(path, "/proc");
    return path == "/dev" || path == "/dev/shm" || base::is_within(path, "/dev/pts") ||
           std::ranges::find(devices, path) != devices.end() ||
           std::ranges::any_of(device_links, [&](const auto& link) { return base::is_within(path, link.first); });
}

/// The value for `path` or its nearest ancestor. `tree` has one for "/".
const auto& nearest(const auto& tree, std::string_view path) {
    for (;; path = base::parent_path(path)) {
        if (const auto found = tree.find(path); found != tree.end()) return *found;
    }
}

/// A rule, once its symlinks are resolved.
struct Grant {
    Access access = Access::deny;
    Kind kind = Kind::directory;
    std::string source;
};
using Grants = std::map<std::string, Grant, std::less<>>;

struct RoutedRule {
    const PathRule* rule;
    Route route;
};

bool narrows(Access access, const Grant& outer) {
    if (!outer.source.empty() || outer.access == Access::deny) return false;
    return access == Access::deny || (access == Access::read && outer.access == Access::write);
}

/// Whether an earlier command could have chosen where this route ends: by a symlink, or by locking a directory so
/// that what is denied inside it seems not to exist.
bool is_suspect(const Route& route, const std::vector<RoutedRule>& rules) {
    if (route.kind == Kind::unreachable) return true;
    return std::ranges::any_of(route.links, [&](const Link& link) {
        return std::ranges::any_of(rules, [&](const RoutedRule& other) {
            return other.rule->access == Access::write && other.rule->source.empty() &&
                   base::is_within(link.path, other.route.path);
        });
    });
}

Grants resolve_grants(const std::vector<RoutedRule>& rules, Router& router) {
    Grants grants{{"/", Grant{}}};
    std::vector<const RoutedRule*> suspects;
    for (const RoutedRule& routed : rules) {
        const auto& [rule, route] = routed;
        if (is_suspect(route, rules)) {
            if (rule->source.empty() && route.kind != Kind::missing) suspects.push_back(&routed);
        } else if (!rule->source.empty() && rule->access != Access::deny) {
            const Route source = router.follow(rule->source);
            if (source.kind == Kind::missing || source.kind == Kind::unreachable) {
                throw base::Error{fmt::format("cannot show {} at {} in the sandbox: it is missing or out of reach",
                                              base::printable(rule->source), base::printable(rule->path))};
            }
            grants[route.path] = {rule->access, source.kind, source.path};
        } else if (route.kind != Kind::missing) {
            grants[route.path] = {rule->access, route.kind};
        }
    }
    for (const RoutedRule* suspect : suspects) {
        const auto& [rule, route] = *suspect;
        if (!narrows(rule->access, nearest(grants, route.path).second)) continue;
        grants[route.path] = {rule->access, route.kind == Kind::unreachable ? Kind::directory : route.kind};
    }
    return grants;
}

/// What one mount shows.
enum class View { scaffold, cover, substitute, host_read, host_write };

bool shows_host(View view) {
    return view == View::host_read || view == View::host_write;
}

class Builder {
public:
    explicit Builder(Router& router) : router_{router} {}

    /// Parents have to come before their children.
    void add_grant(const std::string& path, const Grant& grant) {
        if (path == "/") {
            add_root(grant);
            return;
        }
        const View outer = view_at(path);
        if (grant.access == Access::deny) {
            if (shows_host(outer)) cover(path, grant.kind);
        } else if (grant.source.empty()) {
            if (outer != view_of(grant)) bind(path, grant);
        } else if (!shows_host(outer) || router_.entry(path).kind != Kind::missing) {
            bind(path, grant);  // Otherwise the mount point would have to be made among the user's files.
        }
    }

    void add_link(const Link& link) {
        if (is_private(link.path) || shows_host(view_at(link.path))) return;
        make(Do::make_symlink, link.path, link.target);
    }

    void add_way(const Route& route) {
        for (const std::string& detour : route.detours) add_directory(detour);
        for (const Link& link : route.links) add_link(link);
    }

    void add_cwd(const std::string& cwd) {
        const Route route = router_.follow(cwd);
        if (view_at(route.path) == View::cover) {
            throw base::Error{fmt::format("cannot start in {}: the policy denies it", base::printable(cwd))};
        }
        if (route.kind == Kind::directory) {
            add_way(route);
            add_directory(route.path);
        } else if (view_at(route.path) != View::substitute) {
            throw base::Error{fmt::format("cannot start in {}: no such directory", base::printable(cwd))};
        }
    }

    /// Keeps `path`, and the directories above it, from being moved aside in a writable tree.
    void pin(std::string_view path) {
        if (views_.contains(path) || view_at(path) != View::host_write || !made_.emplace(path).second) return;
        pin(base::parent_path(path));
        add(Do::pin, path);
    }

    Layout finish() && {
        for (const std::string& path : unsealed_) add(Do::seal, path);
        return std::move(layout_);
    }

private:
    static View view_of(const Grant& grant) {
        if (!grant.source.empty()) return View::substitute;
        return grant.access == Access::write ? View::host_write : View::host_read;
    }

    [[nodiscard]] View view_at(std::string_view path) const { return nearest(views_, path).second; }

    void add(Do kind, std::string_view path, std::string_view argument = {}) {
        layout_.steps.push_back({kind, std::string{path}, std::string{argument}});
    }

    void add_root(const Grant& grant) {
        if (grant.access == Access::deny) {
            add_sealed_tmpfs("/", "755", View::scaffold);
        } else {
            bind("/", grant);
        }
        prepare_mount_point("/proc", Kind::directory);
        add(Do::mount_proc, "/proc");
        views_["/proc"] = View::scaffold;
        layout_.writable.emplace_back("/proc");
        add_devices();
    }

    void add_devices() {
        prepare_mount_point("/dev", Kind::directory);
        if (view_at("/dev") != View::scaffold) add_sealed_tmpfs("/dev", "755", View::scaffold);
        for (const char* device : devices) {
            make(Do::make_file, device);
            add(Do::bind_device, device, device);
        }
        for (const auto& [path, target] : device_links) make(Do::make_symlink, path, target);
        make(Do::make_directory, "/dev/pts");
        add(Do::mount_devpts, "/dev/pts");
        make(Do::make_directory, "/dev/shm");
        add(Do::mount_tmpfs, "/dev/shm", "1777");
        layout_.writable.emplace_back("/dev");
    }

    void add_sealed_tmpfs(const std::string& path, std::string_view mode, View view) {
        add(Do::mount_tmpfs, path, mode);
        views_[path] = view;
        unsealed_.push_back(path);
    }

    void add_directory(std::string_view path) {
        if (!is_private(path) && !shows_host(view_at(path))) make(Do::make_directory, path);
    }

    void make(Do kind, std::string_view path, std::string_view argument = {}) {
        if (views_.contains(path) || !made_.emplace(path).second) return;
        make(Do::make_directory, base::parent_path(path));
        add(kind, path, argument);
    }

    void prepare_mount_point(const std::string& path, Kind kind) {
        if (shows_host(view_at(path))) {
            pin(base::parent_path(path));
        } else {
            make(kind == Kind::directory ? Do::make_directory : Do::make_file, path);
        }
    }

    void cover(const std::string& path, Kind kind) {
        prepare_mount_point(path, kind);
        if (kind == Kind::directory) {
            add_sealed_tmpfs(path, cover_mode, View::cover);
        } else {
            add(Do::cover_file, path);
            views_[path] = View::cover;
        }
    }

    void bind(const std::string& path, const Grant& grant) {
        if (path != "/") prepare_mount_point(path, grant.kind);
        Do kind = Do::bind_read;
        if (grant.access == Access::write) {
            // A read-only mount does not stop writes to a device, so only a write rule opens one at all.
            kind = grant.kind == Kind::device ? Do::bind_device : Do::bind_write;
            layout_.writable.push_back(path);
        }
        add(kind, path, grant.source.empty() ? path : grant.source);
        views_[path] = view_of(grant);
    }

    Router& router_;
    Layout layout_;
    std::map<std::string, View, base::ShorterFirst> views_;
    std::set<std::string, base::ShorterFirst> made_;
    std::vector<std::string> unsealed_;
};

}  // namespace

bool is_carved_out(const Layout& layout, std::string_view path) {
    bool in_writable_tree = false;
    bool narrowed = false;
    for (const Step& step : layout.steps) {
        if (!base::is_within(path, step.path)) continue;
        if (step.kind == Do::bind_write) {
            in_writable_tree = in_writable_tree || step.argument == step.path;
            narrowed = step.argument != step.path;
        } else if (step.kind == Do::bind_read || step.kind == Do::cover_file || step.kind == Do::mount_tmpfs ||
                   step.kind == Do::mount_shm || step.kind == Do::mount_tmp) {
            narrowed = true;
        }
    }
    return in_writable_tree && narrowed;
}

std::vector<Step> usual_first_steps() {
    Router router{probe_host};
    Builder builder{router};
    builder.add_grant("/", Grant{});
    std::vector<Step> steps = std::move(builder).finish().steps;
    steps.erase(std::ranges::find(steps, "/dev/shm", &Step::path), steps.end());  // Its size depends on the limits.
    return steps;
}

std::vector<Step> usual_later_mounts() {
    std::vector<Step> steps{{Do::mount_tmpfs, "/dev/shm", "1777"}};
    for (const char* folder : {"/etc", "/opt", "/sys", "/usr"}) {
        if (probe_host(folder).kind == Kind::directory) steps.push_back({Do::bind_read, folder, folder});
    }
    return steps;
}

void bound_memory_folders(Layout& layout, const Limits& limits) {
    bool has_fresh_tmp = false;
    for (Step& step : layout.steps) {
        const bool is_substitute = step.kind == Do::bind_write && step.argument != step.path;
        if (limits.memory && step.kind == Do::mount_tmpfs && step.path == "/dev/shm") {
            step = {Do::mount_shm, step.path, std::to_string(*limits.memory)};
        } else if (limits.tmp && is_substitute && base::is_one_of(step.path, {"/tmp", "/var/tmp"})) {
            step = {Do::mount_tmp, step.path, std::to_string(*limits.tmp)};
            has_fresh_tmp = has_fresh_tmp || step.path == "/tmp";
        }
    }
    if (limits.tmp && !has_fresh_tmp) {
        throw base::Error{"limits.tmp cannot hold while the workspace or the policy names /tmp itself; drop either"};
    }
}

Layout plan_layout(std::span<const PathRule> rules, const std::string& cwd, const Probe& probe) {
    Router router{probe};
    std::vector<RoutedRule> routed;
    routed.reserve(rules.size());
    for (const PathRule& rule : rules) {
        if (is_private(rule.path)) continue;
        Route route = router.follow(rule.path);
        if (!is_private(route.path)) routed.push_back({&rule, std::move(route)});
    }

    Builder builder{router};
    for (const auto& [path, grant] : resolve_grants(routed, router)) builder.add_grant(path, grant);
    for (const auto& [rule, route] : routed) {
        const bool exists = route.kind != Kind::missing || !rule->source.empty();
        if (exists && rule->access != Access::deny) builder.add_way(route);
        if (rule->access == Access::write) continue;
        for (const Link& link : route.links) builder.pin(link.path);
    }
    for (const char* path : system_links) {
        if (const Entry& entry = router.entry(path); entry.kind == Kind::symlink)
            builder.add_link({path, entry.target});
    }
    builder.add_cwd(cwd);
    return std::move(builder).finish();
}

}  // namespace stockade::executor
