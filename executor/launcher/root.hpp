#pragma once

#include <memory>
#include <optional>
#include <span>

#include "base/fd.hpp"
#include "executor/layout.hpp"

namespace stockade::executor {

/// A handle on `path` itself, even if it is a symlink. One on the way to it is an error.
base::Fd locate(int directory, const std::string& path, std::uint64_t resolve = 0);

/// A detached copy of the mounts at and below `place`.
base::Fd copy_tree(const base::Fd& place, unsigned attributes, std::string_view path);

/// Onto the entry `name` of `place`, even if it is a symlink, or without a name onto `place` itself.
void attach(const base::Fd& mount, const base::Fd& place, std::string_view path, const std::string& name = "");

/// Carries out a step that makes something. In a lasting private folder the entry may be there from an earlier run.
/// It stays after this one too, since removing it would unmount it in every sandbox that is running.
void make_entry(const Step& step, const base::Fd& parent, const std::string& name);

/// The path of the file that `fd` is open on, if only a mount keeps the sandbox from more than `fd` allows.
std::optional<std::string> carved_out_file(int fd, const Layout& layout);

/// /dev/fd leads to the host's mounts, where Landlock gives a file the rights of the writable tree around it. So if
/// `fd` is open on a file that is carved out of one, this opens it again, on a mount that has nothing around it.
/// Its offset is then no longer shared with the caller. Comes before `enter_root`.
void isolate_if_carved_out(int fd, const Layout& layout);

/// Builds the root that `steps` describe, makes it this mount namespace's root and detaches the host's.
/// No symlink is followed on either side, since other commands may be changing the writable trees meanwhile.
void enter_root(std::span<const Step> steps);

/// `enter_root` in parts. Until the last, absolute paths still name the host's files.
class PendingRoot {
public:
    explicit PendingRoot(std::span<const Step> first_steps);
    PendingRoot(const PendingRoot&) = delete;
    PendingRoot& operator=(const PendingRoot&) = delete;
    ~PendingRoot();

    /// Makes the mounts for these steps, but attaches none: `add` uses those that it is asked for.
    void prepare(std::span<const Step> likely_steps);
    /// For when the host's mounts are about to change.
    void forget_prepared();

    void add(std::span<const Step> steps);
    [[nodiscard]] const base::Fd& top() const;
    void enter() const;

private:
    struct Mounts;
    std::unique_ptr<Mounts> mounts_;
};

}  // namespace stockade::executor
