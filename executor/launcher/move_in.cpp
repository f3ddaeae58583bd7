// The network namespace and the seccomp filter take the kernel as long as the plan's mounts, so a second thread makes
// the mounts meanwhile. Neither applies to that thread, which is gone before the command starts.

#include "executor/launcher/move_in.hpp"

#include <fcntl.h>

#include <algorithm>
#include <optional>

#include "executor/launcher/both_at_once.hpp"
#include "executor/launcher/landlock.hpp"
#include "executor/launcher/namespaces.hpp"
#include "executor/launcher/overlays.hpp"
#include "executor/launcher/privileges.hpp"
#include "executor/launcher/root.hpp"

namespace stockade::executor {
namespace {

/// What has to be done among the host's mounts, before the plan's steps copy them.
void prepare_host_view(const Plan& plan) {
    for (const int fd : inherited_descriptors(plan)) isolate_if_carved_out(fd, plan.layout);
    mount_overlays(plan.overlays);
}

void leave_network_and_filter_calls() {
    enter_network_namespace();
    filter_system_calls();
}

class EarlyMove {
public:
    EarlyMove() { enter_mount_namespace(); }

    /// The first thread's part.
    base::Fd begin_and_confine() {
        begun_.reach_by([this] { root_.emplace(usual_).prepare(usual_later_mounts()); });
        leave_network_and_filter_calls();
        if (!mounted_.await() || fitting_plan_ == nullptr) return {};
        return make_path_rules(fitting_plan_->landlock_abi, root_->top(), fitting_plan_->layout.writable);
    }

    /// The second's.
    void finish_root(const std::function<const Plan&()>& await_plan) {
        mounted_.reach_by([&] { mount_if_it_fits(await_plan()); });
        if (fitting_plan_ != nullptr) root_->enter();
    }

private:
    void mount_if_it_fits(const Plan& plan) {
        const std::vector<Step>& steps = plan.layout.steps;
        const auto [unmatched, others] = std::ranges::mismatch(usual_, steps);
        if (!begun_.await() || unmatched != usual_.end() || host_mounts_.saw_change()) return;
        if (!plan.overlays.empty()) root_->forget_prepared();
        prepare_host_view(plan);
        root_->add({others, steps.end()});
        fitting_plan_ = &plan;
    }

    const MountWatch host_mounts_;
    const std::vector<Step> usual_ = usual_first_steps();
    std::optional<PendingRoot> root_;
    const Plan* fitting_plan_ = nullptr;
    Milestone begun_, mounted_;
};

}  // namespace

base::Fd move_in_early(const std::function<const Plan&()>& await_plan) {
    EarlyMove move;
    base::Fd path_rules;
    do_both_at_once([&] { path_rules = move.begin_and_confine(); }, [&] { move.finish_root(await_plan); });
    return path_rules;
}

base::Fd move_in_afresh(const Plan& plan) {
    enter_mount_namespace();
    do_both_at_once(leave_network_and_filter_calls, [&] {
        prepare_host_view(plan);
        enter_root(plan.layout.steps);
    });
    return make_path_rules(plan.landlock_abi, locate(AT_FDCWD, "/"), plan.layout.writable);
}

}  // namespace stockade::executor
