#include "executor/live/live_layout.hpp"

#include <algorithm>
#include <optional>

#include <fmt/core.h>

#include "base/path.hpp"

namespace stockade::executor {
namespace {

using Do = Step::Kind;
using Alter = Alteration::Kind;

bool lies_below(std::string_view path, std::string_view top) {
    return path != top && base::is_within(path, top);
}

bool is_bind(const Step& step) {
    return step.kind == Do::bind_read || step.kind == Do::bind_write || step.kind == Do::bind_device;
}

bool hides(const Step& step) {
    return step.kind == Do::mount_tmpfs || step.kind == Do::cover_file;
}

bool binds_host(const Step& step) {
    return is_bind(step) && step.argument == step.path;
}

/// The mount that decides what is seen at `path`.
const Step& mount_over(const Layout& layout, std::string_view path) {
    return *std::find_if(layout.steps.rbegin(), layout.steps.rend(), [&](const Step& step) {
        return (is_bind(step) || hides(step) || step.kind == Do::mount_tmp) && base::is_within(path, step.path);
    });
}

/// A mount at `path` itself is made again even if it is planned as before, since the host may have replaced the file.
bool needs_graft(const Step& before, const Step& after, std::string_view path) {
    if (before.path == path || after.path == path) return true;
    return before.kind != after.kind && before.kind != Do::mount_tmp;  // Only the first layout has that kind.
}

/// `path`, and the directories above it.
std::vector<Step> steps_to_make(const std::string& path, bool is_directory) {
    std::vector<Step> steps{{is_directory ? Do::make_directory : Do::make_file, path}};
    for (std::string_view above = base::parent_path(path); above != "/"; above = base::parent_path(above)) {
        steps.insert(steps.begin(), {Do::make_directory, std::string{above}});
    }
    return steps;
}

/// A root that has only what `layout` shows at and below the end of `route`.
std::vector<Step> tree_for(const Route& route, const Layout& layout) {
    const std::string& top = route.path;
    const bool is_directory = route.kind == Entry::Kind::directory || route.kind == Entry::Kind::unreachable;
    std::vector<Step> steps = steps_to_make(top, is_directory);
    steps.insert(steps.begin(), {Do::mount_tmpfs, "/", "755"});
    const Step& mount = mount_over(layout, top);
    if (is_bind(mount)) {
        steps.push_back({mount.kind, top, top});
    } else {
        steps.push_back(is_directory ? Step{Do::mount_tmpfs, top, std::string{cover_mode}} : Step{Do::cover_file, top});
    }
    for (const Step& step : layout.steps) {
        if (lies_below(step.path, top)) steps.push_back(step);
    }
    if (!is_bind(mount) && is_directory) steps.push_back({Do::seal, top});
    return steps;
}

bool is_on_the_way(const Step& step, const Route& route) {
    const auto leads_to = [&](const std::string& path) { return base::is_within(path, step.path); };
    return leads_to(route.path) || std::ranges::any_of(route.detours, leads_to) ||
           std::ranges::any_of(route.links, leads_to, &Link::path);
}

void add_making(Amendment& amendment, const Step& step) {
    if (step.kind == Do::make_directory) amendment.alterations.push_back({Alter::make_directory, step.path});
    if (step.kind == Do::make_file) amendment.alterations.push_back({Alter::make_file, step.path});
    if (step.kind == Do::make_symlink) amendment.alterations.push_back({Alter::make_symlink, step.path, step.argument});
}

}  // namespace

LiveLayout::LiveLayout(std::vector<PathRule> rules, Layout layout)
    : rules_{std::move(rules)}, layout_{std::move(layout)}, writable_from_start_{layout_.writable} {}

std::string LiveLayout::inside(const std::string& path) const {
    for (const auto& [top, mount] : redirected_) {  // None lies below another.
        if (base::is_within(path, top)) return mount + path.substr(top.size());
    }
    return path;
}

bool LiveLayout::landlock_lets_write(const std::string& path) const {
    return std::ranges::any_of(writable_from_start_, [&](const auto& tree) { return base::is_within(path, tree); });
}

/// False if that would take away a tree, such as the workspace, that programs expect under its real name.
bool LiveLayout::redirect(Amendment& amendment, const std::string& top, const std::string& place) const {
    if (std::ranges::any_of(writable_from_start_, [&](const auto& tree) { return lies_below(tree, top); }))
        return false;
    amendment.alterations.push_back({Alter::redirect, top, place});
    for (const auto& [path, mount] : redirected_) {
        if (lies_below(path, top))
            amendment.alterations.push_back({Alter::retire, std::string{base::parent_path(mount)}});
    }
    return true;
}

/// The graft at `top` is going to hide the symlinks below it. False if a directory would be in the place of one.
bool LiveLayout::redirect_again(Amendment& amendment, const std::string& top) const {
    for (const auto& [path, mount] : redirected_) {
        if (!lies_below(path, top)) continue;
        const Entry::Kind kind = probe_host(path).kind;
        if (kind == Entry::Kind::directory) return false;
        if (kind == Entry::Kind::file) amendment.alterations.push_back({Alter::redirect, path, mount});
    }
    return true;
}

/// Only the outermost, which leave nothing of the host's uncovered where they were.
void LiveLayout::keep_mounts(Amendment& amendment, const std::string& top) const {
    if (!hides(mount_over(layout_, top))) return;
    std::vector<std::string_view> kept;
    for (const Step& step : layout_.steps) {
        if (!(is_bind(step) || step.kind == Do::mount_tmp) || !lies_below(step.path, top)) continue;
        if (std::ranges::any_of(kept, [&](auto outer) { return base::is_within(step.path, outer); })) continue;
        kept.push_back(step.path);
        if (!redirected_.contains(step.path)) amendment.alterations.push_back({Alter::keep, step.path});
    }
}

void LiveLayout::make_way(Amendment& amendment, const Route& route, const Layout& layout,
                          const std::string& place) const {
    if (route.kind == Entry::Kind::missing) return;
    const bool is_elsewhere = place != inside(route.path);
    for (const Step& step : layout.steps) {
        if (is_elsewhere && step.path == route.path) continue;
        if (is_on_the_way(step, route) && inside(step.path) == step.path) add_making(amendment, step);
    }
    if (!is_elsewhere) return;
    for (const Step& step : steps_to_make(place, route.kind == Entry::Kind::directory)) add_making(amendment, step);
}

/// After the graft and from the inside out, so that a process which is in one of these directories sees it too.
void LiveLayout::pin_way(Amendment& amendment, const Route& route, const Layout& layout) const {
    std::vector<Alteration> pins;
    for (const Step& step : layout.steps) {
        if (step.kind == Do::pin && is_on_the_way(step, route)) pins.push_back({Alter::pin, inside(step.path)});
    }
    amendment.alterations.insert(amendment.alterations.end(), pins.rbegin(), pins.rend());
}

bool LiveLayout::add(const PathRule& rule, const std::function<bool(const Amendment&)>& apply) {
    Router router{probe_host};  // Both have to see the same disk.
    const Route route = router.follow(rule.path);
    const std::string& top = route.path;
    if (!rule.source.empty() || top == "/" || base::is_within(top, "/dev") || base::is_within(top, "/proc"))
        return false;
    std::vector<PathRule> rules = rules_;
    std::erase_if(rules, [&](const PathRule& old) {
        return old.path == rule.path && old.access == rule.access && old.source.empty();
    });
    rules.push_back(rule);
    Layout layout = plan_layout(rules, "/", [&](const std::string& path) { return router.entry(path); });

    const Step& after = mount_over(layout, top);
    const bool grafts = route.kind != Entry::Kind::missing && needs_graft(mount_over(layout_, top), after, top);
    if (grafts && !binds_host(after) && !hides(after)) return false;
    const bool is_redirected =
        grafts && is_bind(after) && after.kind != Do::bind_read && !landlock_lets_write(inside(top));
    const std::string place =
        is_redirected ? fmt::format("{}/{}/{}", granted_folder, redirections_, base::file_name(top)) : inside(top);

    Amendment amendment;
    make_way(amendment, route, layout, place);
    if (grafts) {
        amendment.tree = tree_for(route, layout);
        amendment.alterations.push_back({Alter::graft, place, top});
        if (is_redirected && !redirect(amendment, top, place)) return false;
        // The symlink goes when the host replaces the file that it was mounted on.
        if (redirected_.contains(top)) amendment.alterations.push_back({Alter::redirect, top, place});
        if (place == top) keep_mounts(amendment, top);
        if (place == top && !redirect_again(amendment, top)) return false;
    }
    pin_way(amendment, route, layout);
    if (!amendment.alterations.empty() && !apply(amendment)) return false;

    if (is_redirected) {
        std::erase_if(redirected_, [&](const auto& entry) { return lies_below(entry.first, top); });
        redirected_[top] = place;
        ++redirections_;
    }
    rules_ = std::move(rules);
    layout_ = std::move(layout);
    return true;
}

}  // namespace stockade::executor
