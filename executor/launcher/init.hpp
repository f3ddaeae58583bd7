#pragma once

#include "executor/channel.hpp"
#include "executor/plan.hpp"

namespace stockade::executor {

/// How a reaper gets at the command's processes. As it is, this is right only where kill(-1) reaches no others.
class Custody {
public:
    virtual ~Custody() = default;

    /// Completes the plan of each program that a live sandbox starts.
    virtual void adapt(Plan&) const {}

    /// Runs in the process that is about to become the command, after vfork. It may throw.
    virtual void confine_command() const {}

    /// Once the command has started, or a live sandbox is built: a descriptor that is readable when `attend` is due, or
    /// -1.
    virtual int start_attending() { return -1; }
    virtual void attend() {}

    virtual void signal_all(int signal) const;
    virtual void kill_the_rest() const;
};

/// Replaces this process, which is confined, by the plan's command, or ends with 127 or 126 as a shell would.
[[noreturn]] void execute(const Plan& plan);

/// Readable when a child has changed its state. SIGCHLD has to be blocked.
base::Fd watch_children();

/// For a PID 1 that is in its root and under the seccomp filter, and has only the plan's descriptors, the channel
/// and Landlock's `path_rules` open: gives up its capabilities, applies those, and goes on as below.
[[noreturn]] void confine_and_run(const Plan& plan, base::Fd path_rules, const Channel& channel, Custody& custody);

/// Starts the command, then does the work of PID 1: reaps orphans, delivers the caller's signals, and kills whatever
/// is left when the command ends or the caller goes. Throws only before the command has started.
[[noreturn]] void run_as_reaper(const Plan& plan, const Channel& channel, Custody& custody);

}  // namespace stockade::executor
