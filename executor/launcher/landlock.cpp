#include "executor/launcher/landlock.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "executor/landlock_abi.hpp"

namespace stockade::executor {
namespace {

using Rights = std::uint64_t;

// Distributions' headers lag behind their kernels, so what came after the first ABI is spelled out.
constexpr Rights first_rights = (1 << 13) - 1;
constexpr Rights refer = 1 << 13;
constexpr Rights truncate = 1 << 14;
constexpr Rights ioctl_device = 1 << 15;
constexpr Rights resolve_unix = 1 << 16;
constexpr std::uint64_t scope_abstract_sockets = 1 << 0;
constexpr std::uint64_t scope_signals = 1 << 1;

constexpr Rights read_file = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr Rights write_file = LANDLOCK_ACCESS_FS_WRITE_FILE | truncate;
constexpr Rights all_on_a_file = read_file | write_file | ioctl_device | resolve_unix;
constexpr Rights all_on_a_tree = ~Rights{LANDLOCK_ACCESS_FS_MAKE_CHAR | LANDLOCK_ACCESS_FS_MAKE_BLOCK};

struct RulesetAttributes {
    Rights filesystem = first_rights;
    Rights network = 0;
    std::uint64_t scopes = 0;
};

RulesetAttributes supported_attributes(int abi) {
    RulesetAttributes attributes;
    if (abi >= abi_with_moves) attributes.filesystem |= refer;
    if (abi >= abi_with_truncation) attributes.filesystem |= truncate;
    if (abi >= abi_with_device_control) attributes.filesystem |= ioctl_device;
    if (abi >= abi_with_scopes) attributes.scopes = scope_abstract_sockets | scope_signals;
    if (abi >= abi_with_unix_sockets) attributes.filesystem |= resolve_unix;
    return attributes;
}

Rights rights_for(Opening::Kind kind) {
    switch (kind) {
        case Opening::Kind::list: return LANDLOCK_ACCESS_FS_READ_DIR;
        case Opening::Kind::read: return read_file | LANDLOCK_ACCESS_FS_READ_DIR;
        case Opening::Kind::write: return all_on_a_tree;
    }
    return 0;
}

bool is_directory(int fd) {
    struct stat status {};
    base::checked(::fstat(fd, &status), "examine", "a descriptor");
    return S_ISDIR(status.st_mode);
}

class Ruleset {
public:
    explicit Ruleset(const RulesetAttributes& attributes) : attributes_{attributes} {
        const long fd = ::syscall(SYS_landlock_create_ruleset, &attributes_, sizeof attributes_, 0);
        fd_.reset(static_cast<int>(base::checked(fd, "create", "a Landlock ruleset")));
    }

    Ruleset(const RulesetAttributes& attributes, base::Fd begun) : attributes_{attributes}, fd_{std::move(begun)} {}

    void allow(const base::Fd& place, Rights rights, std::string_view path) const {
        base::checked(add(place.get(), is_directory(place.get()) ? rights : rights & all_on_a_file), "allow", path);
    }

    void allow_within(const base::Fd& root, const std::string& path, Rights rights) const {
        open_how how{.flags = O_PATH | O_NOFOLLOW | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
        const long place = ::syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how);
        allow(base::Fd{static_cast<int>(base::checked(place, "open", path))}, rights, path);
    }

    /// The path was free of symlinks when it was planned. One that has gone or changed since stays closed.
    void allow_if_unchanged(const Opening& opening) const {
        open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
        const base::Fd place{
            static_cast<int>(::syscall(SYS_openat2, AT_FDCWD, opening.path.c_str(), &how, sizeof how))};
        if (!place && (errno == ENOENT || errno == ENOTDIR || errno == ELOOP || errno == EACCES)) return;
        base::checked(place.get(), "find", opening.path);
        allow(place, rights_for(opening.kind), opening.path);
    }

    void allow_reopening(int fd) const {
        if (fd == fd_.get()) return;  // The caller had closed that stream, like one that fcntl does not find.
        const int flags = ::fcntl(fd, F_GETFL);
        if (flags < 0) return;
        if (is_directory(fd)) {
            throw base::Error{fmt::format("descriptor {} is a directory, which would lead out of the sandbox", fd)};
        }
        if ((flags & O_PATH) != 0) return;
        Rights rights = ioctl_device;
        if ((flags & O_ACCMODE) != O_WRONLY) rights |= read_file;
        if ((flags & O_ACCMODE) != O_RDONLY) rights |= write_file;
        // Pipes and sockets have no path, and Landlock leaves them alone.
        if (add(fd, rights) < 0 && errno != EBADFD) base::throw_errno("allow", "an inherited descriptor");
    }

    void enforce() const { base::checked(::syscall(SYS_landlock_restrict_self, fd_.get(), 0), "enforce", "Landlock"); }

    base::Fd take() && { return std::move(fd_); }

private:
    [[nodiscard]] long add(int fd, Rights rights) const {
        const landlock_path_beneath_attr rule{.allowed_access = rights & attributes_.filesystem, .parent_fd = fd};
        return ::syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    }

    RulesetAttributes attributes_;
    base::Fd fd_;
};

}  // namespace

base::Fd make_path_rules(int abi, const base::Fd& root, std::span<const std::string> writable) {
    Ruleset ruleset{supported_attributes(abi)};
    // The root holds only what may be read. The host's mounts, where /dev/fd leads, are not below it.
    ruleset.allow(root, read_file | LANDLOCK_ACCESS_FS_READ_DIR, "/");
    for (const std::string& path : writable) ruleset.allow_within(root, path, all_on_a_tree);
    return std::move(ruleset).take();
}

void restrict_paths(int abi, base::Fd rules, std::span<const int> descriptors) {
    const Ruleset ruleset{supported_attributes(abi), std::move(rules)};
    for (const int fd : descriptors) ruleset.allow_reopening(fd);
    ruleset.enforce();
}

void restrict_host_paths(int abi, std::span<const Opening> openings, std::span<const int> descriptors) {
    const Ruleset ruleset{supported_attributes(abi)};
    for (const int fd : descriptors) ruleset.allow_reopening(fd);
    for (const Opening& opening : openings) ruleset.allow_if_unchanged(opening);
    ruleset.enforce();
}

void restrict_signals() {
    // Some kernels forbid moves between directories in every ruleset that does not allow them.
    const Ruleset ruleset{{.filesystem = refer, .scopes = scope_signals}};
    ruleset.allow(base::open_file("/", O_PATH), refer, "/");
    ruleset.enforce();
}

}  // namespace stockade::executor
