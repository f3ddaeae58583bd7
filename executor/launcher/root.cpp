#include "executor/launcher/root.hpp"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "base/fd.hpp"
#include "base/file.hpp"
#include "base/path.hpp"

namespace stockade::executor {
namespace {

using base::checked;
using base::Fd;
using Do = Step::Kind;

constexpr unsigned inert = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV;

// These change the whole machine, and real root owns them even without capabilities.
constexpr std::array kernel_controls{"sys",  "sysrq-trigger", "irq",    "bus",           "fs",           "acpi",
                                     "scsi", "driver",        "asound", "dynamic_debug", "latency_stats"};

void set_attributes(const Fd& mount, unsigned attributes, unsigned flags, std::string_view path) {
    mount_attr change{.attr_set = attributes};
    checked(::mount_setattr(mount.get(), "", AT_EMPTY_PATH | flags, &change, sizeof change), "restrict", path);
}

/// Of the entry `name` in `place`, even if it is a symlink, or without a name of `place` itself. Empty if it fails.
Fd try_to_copy(const Fd& place, const char* name) {
    constexpr unsigned flags = OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE;
    return Fd{::open_tree(place.get(), name, flags | AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT)};
}

Fd restricted(Fd tree, unsigned attributes, std::string_view path) {
    checked(tree.get(), "bind", path);
    if (attributes != 0) set_attributes(tree, attributes, AT_RECURSIVE, path);
    return tree;
}

/// The folder that the last path was in, since the next one is likely to be there too.
class LastFolder {
public:
    const Fd& of(std::string_view path, int root, std::uint64_t resolve = 0) {
        if (const std::string_view parent = base::parent_path(path); parent != path_) {
            folder_ = locate(root, std::string{parent}, resolve);
            path_ = parent;
        }
        return folder_;
    }

private:
    Fd folder_;
    std::string path_;
};

struct Option {
    const char *name, *value;
};

Fd new_filesystem(const char* type, unsigned attributes, std::initializer_list<Option> options) {
    const Fd context{checked(::fsopen(type, FSOPEN_CLOEXEC), "create a private", type)};
    for (const auto [name, value] : options) {
        checked(::fsconfig(context.get(), FSCONFIG_SET_STRING, name, value, 0), "configure a private", type);
    }
    checked(::fsconfig(context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0), "create a private", type);
    return Fd{checked(::fsmount(context.get(), FSMOUNT_CLOEXEC, attributes), "mount a private", type)};
}

/// Empty files take the kernel's memory too, so their number grows with the size.
Fd new_bounded_tmpfs(const std::string& size) {
    const std::string files = std::to_string(1024 + std::stoull(size) / 4096);
    return new_filesystem(
        "tmpfs", inert, {{"source", "tmpfs"}, {"mode", "1777"}, {"size", size.c_str()}, {"nr_inodes", files.c_str()}});
}

void protect_kernel_controls(const Fd& proc) {
    // By their owner and not by our id, which an outer user namespace may have mapped to real root.
    struct stat status {};
    if (::fstat(proc.get(), &status) == 0 && status.st_uid != ::geteuid()) return;
    for (const char* name : kernel_controls) {
        Fd tree = try_to_copy(proc, name);
        if (!tree && errno == ENOENT) continue;
        attach(restricted(std::move(tree), MOUNT_ATTR_RDONLY, name), proc, name, name);
    }
}

int create(const Step& step, int directory, const char* name) {
    if (step.kind == Do::make_directory) return ::mkdirat(directory, name, 0755);
    if (step.kind == Do::make_file) return ::mknodat(directory, name, S_IFREG | 0644, 0);
    return ::symlinkat(step.argument.c_str(), directory, name);
}

void write_new_file(const Step& step, const Fd& directory, const std::string& name) {
    constexpr int flags = O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC;
    const Fd file{checked(::openat(directory.get(), name.c_str(), flags, 0644), "create", step.path)};
    base::write_all(file.get(), step.argument, step.path);
}

std::string link_to(int fd) {
    return "/proc/self/fd/" + std::to_string(fd);
}

int access_mode(int fd) {
    return ::fcntl(fd, F_GETFL) & (O_ACCMODE | O_PATH);
}

class Root {
public:
    /// The new root is stacked on the old one, where absolute paths do not see it: they still name the host's files.
    explicit Root(const Step& first) {
        root_ = new_mount(first);
        attach(root_, locate(AT_FDCWD, "/"), "/");
        note(first);
    }

    void add(std::span<const Step> steps) {
        const mode_t callers_umask = ::umask(0);
        for (const Step& step : steps) {
            apply(step);
            note(step);
        }
        ::umask(callers_umask);
    }

    void prepare(std::span<const Step> steps) {
        for (const Step& step : steps) {
            try {
                prepared_.emplace_back(step, new_mount(step));
            } catch (const base::Error&) {
                continue;  // If the plan does have the step, it fails then.
            }
        }
    }

    void forget_prepared() {
        prepared_.clear();
        host_folder_ = {};
    }

    [[nodiscard]] const Fd& top() const { return root_; }

    void enter() const {
        checked(::fchdir(root_.get()), "enter", "the new root");
        checked(::syscall(SYS_pivot_root, ".", "."), "pivot to", "the new root");
        checked(::umount2(".", MNT_DETACH), "detach", "the host's root");
    }

private:
    [[nodiscard]] Fd inside(const std::string& path) const { return locate(root_.get(), path, RESOLVE_IN_ROOT); }

    /// A folder, and the way from there to an entry.
    struct Spot {
        const Fd& folder;
        std::string name;
    };

    void apply(const Step& step) {
        if (step.kind == Do::seal) return set_attributes(inside(step.path), MOUNT_ATTR_RDONLY, 0, step.path);
        const Spot spot = spot_for(step.path);
        switch (step.kind) {
            case Do::make_directory:
            case Do::make_file:
            case Do::make_symlink: return make_entry(step, spot.folder, spot.name);
            case Do::mount_tmp: return mount_tmp(step, spot);
            case Do::cover_file: return cover_file(step, spot);
            default:
                const Fd mount = take_mount(step);
                attach(mount, spot.folder, step.path, spot.name);
                if (step.kind == Do::mount_proc) protect_kernel_controls(mount);
        }
    }

    void note(const Step& step) {
        constexpr std::array own{Do::make_directory, Do::make_file, Do::mount_tmpfs, Do::seal};
        if (std::ranges::find(own, step.kind) == own.end()) foreign_.push_back(step.path);
    }

    /// Nobody else can reach the folders that were made here, so only other ways have to be searched for symlinks.
    /// A mount on an entry of the last folder cannot have covered that folder.
    Spot spot_for(const std::string& path) {
        const std::string_view parent = base::parent_path(path);
        if (std::ranges::none_of(foreign_, [&](const std::string& top) { return base::is_within(parent, top); })) {
            folder_ = {};
            return {root_, path.substr(1)};
        }
        return {folder_.of(path, root_.get(), RESOLVE_IN_ROOT), std::string{base::file_name(path)}};
    }

    Fd copy_host_tree(const std::string& path, unsigned attributes) {
        const std::string name{base::file_name(path)};
        return restricted(try_to_copy(host_folder_.of(path, AT_FDCWD), name.c_str()), attributes, path);
    }

    /// Copying the first cover costs less than making another.
    void cover_file(const Step& step, const Spot& spot) {
        Fd mount = first_cover_ ? copy_tree(first_cover_, 0, step.path) : new_mount(step);
        attach(mount, spot.folder, step.path, spot.name);
        if (!first_cover_) first_cover_ = std::move(mount);
    }

    Fd take_mount(const Step& step) {
        const auto found = std::ranges::find(prepared_, step, &std::pair<Step, Fd>::first);
        return found != prepared_.end() && found->second ? std::move(found->second) : new_mount(step);
    }

    Fd new_mount(const Step& step) {
        switch (step.kind) {
            case Do::bind_read: return copy_host_tree(step.argument, inert | MOUNT_ATTR_RDONLY);
            case Do::bind_write: return copy_host_tree(step.argument, inert);
            case Do::bind_device:  // It can still be written, but real root cannot chmod the host's node.
                return copy_host_tree(step.argument, MOUNT_ATTR_NOSUID | MOUNT_ATTR_RDONLY);
            case Do::cover_file:  // Nobody can open a device on a nodev mount.
                return copy_host_tree("/dev/null", inert | MOUNT_ATTR_RDONLY);
            case Do::pin: return copy_tree(inside(step.path), 0, step.path);
            case Do::mount_tmpfs:
                return new_filesystem("tmpfs", inert, {{"source", "tmpfs"}, {"mode", step.argument.c_str()}});
            case Do::mount_shm: return new_bounded_tmpfs(step.argument);
            case Do::mount_devpts:
                return new_filesystem("devpts", MOUNT_ATTR_NOSUID | MOUNT_ATTR_NOEXEC,
                                      {{"source", "devpts"}, {"ptmxmode", "666"}, {"mode", "620"}});
            case Do::mount_proc: return new_filesystem("proc", inert | MOUNT_ATTR_NOEXEC, {{"source", "proc"}});
            default: throw base::Error{"the plan has no mount for " + step.path};
        }
    }

    /// Each is a folder of one tmpfs. Older kernels copy only a mount that is attached, so that lies under the first.
    void mount_tmp(const Step& step, const Spot& spot) {
        if (!tmp_) {
            tmp_ = new_bounded_tmpfs(step.argument);
            attach(tmp_, spot.folder, step.path, spot.name);
        }
        const std::string folder = std::to_string(tmp_folders_++);
        checked(::mkdirat(tmp_.get(), folder.c_str(), 01777), "create", step.path);
        attach(copy_tree(locate(tmp_.get(), folder), 0, step.path), spot.folder, step.path, spot.name);
    }

    Fd root_, tmp_, first_cover_;
    int tmp_folders_ = 0;
    LastFolder folder_, host_folder_;
    std::vector<std::string> foreign_;  ///< Below these paths, a way may have symlinks that no step made.
    std::vector<std::pair<Step, Fd>> prepared_;
};

}  // namespace

Fd locate(int directory, const std::string& path, std::uint64_t resolve) {
    open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = resolve | RESOLVE_NO_SYMLINKS};
    return Fd{
        static_cast<int>(checked(::syscall(SYS_openat2, directory, path.c_str(), &how, sizeof how), "find", path))};
}

Fd copy_tree(const Fd& place, unsigned attributes, std::string_view path) {
    return restricted(try_to_copy(place, ""), attributes, path);
}

void attach(const Fd& mount, const Fd& place, std::string_view path, const std::string& name) {
    constexpr unsigned flags = MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH;
    checked(::move_mount(mount.get(), "", place.get(), name.c_str(), flags), "mount", path);
}

void make_entry(const Step& step, const Fd& parent, const std::string& name) {
    if (step.kind == Do::make_file && !step.argument.empty()) return write_new_file(step, parent, name);
    if (create(step, parent.get(), name.c_str()) == 0) return;
    if (errno != EEXIST) base::throw_errno("create", step.path);
    if (step.kind == Do::make_symlink) return;

    struct stat found {};
    checked(::fstatat(parent.get(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW), "examine", step.path);
    if (!S_ISLNK(found.st_mode)) return;
    checked(::unlinkat(parent.get(), name.c_str(), 0), "remove the symlink at", step.path);
    checked(create(step, parent.get(), name.c_str()), "create", step.path);
}

std::optional<std::string> carved_out_file(int fd, const Layout& layout) {
    struct stat status {};
    if (::fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) || status.st_nlink == 0) return std::nullopt;
    if (access_mode(fd) == O_RDWR) return std::nullopt;
    std::optional<std::string> path = base::read_link(link_to(fd));
    return path && is_carved_out(layout, *path) ? path : std::nullopt;
}

void isolate_if_carved_out(int fd, const Layout& layout) {
    const std::optional<std::string> path = carved_out_file(fd, layout);
    if (!path) return;

    const int flags = access_mode(fd);
    const Fd mount = copy_tree(locate(AT_FDCWD, *path), inert, *path);
    // Appending keeps stdout and stderr from overwriting each other when they are the same file.
    const Fd reopened = base::open_file(link_to(mount.get()), flags == O_WRONLY ? O_WRONLY | O_APPEND : flags);
    if (flags == O_RDONLY) checked(::lseek(reopened.get(), ::lseek(fd, 0, SEEK_CUR), SEEK_SET), "seek in", *path);
    checked(::dup2(reopened.get(), fd), "pass on", *path);
}

void enter_root(std::span<const Step> steps) {
    PendingRoot{steps}.enter();
}

struct PendingRoot::Mounts : Root {
    using Root::Root;
};

PendingRoot::PendingRoot(std::span<const Step> first_steps) : mounts_{std::make_unique<Mounts>(first_steps.front())} {
    mounts_->add(first_steps.subspan(1));
}

PendingRoot::~PendingRoot() = default;

void PendingRoot::prepare(std::span<const Step> likely_steps) {
    mounts_->prepare(likely_steps);
}

void PendingRoot::forget_prepared() {
    mounts_->forget_prepared();
}

void PendingRoot::add(std::span<const Step> steps) {
    mounts_->add(steps);
}

const Fd& PendingRoot::top() const {
    return mounts_->top();
}

void PendingRoot::enter() const {
    mounts_->enter();
}

}  // namespace stockade::executor
