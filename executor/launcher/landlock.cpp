#include "executor/launcher/landlock.hpp"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <cerrno>
#include <cstdint>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"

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

RulesetAttributes supported_attributes() {
    const long abi = ::syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
    if (abi < 1) {
        throw base::Error{
            "Landlock is not available; it needs Linux 5.13 or later, with 'landlock' in the boot "
            "parameter lsm="};
    }
    RulesetAttributes attributes;
    if (abi >= 2) attributes.filesystem |= refer;
    if (abi >= 3) attributes.filesystem |= truncate;
    if (abi >= 5) attributes.filesystem |= ioctl_device;
    if (abi >= 6) attributes.scopes = scope_abstract_sockets | scope_signals;
    if (abi >= 9) attributes.filesystem |= resolve_unix;
    return attributes;
}

bool is_directory(int fd) {
    struct stat status {};
    base::checked(::fstat(fd, &status), "examine", "a descriptor");
    return S_ISDIR(status.st_mode);
}

class Ruleset {
public:
    Ruleset() {
        const long fd = ::syscall(SYS_landlock_create_ruleset, &attributes_, sizeof attributes_, 0);
        fd_.reset(static_cast<int>(base::checked(fd, "create", "a Landlock ruleset")));
    }

    void allow_path(const std::string& path, Rights rights) const {
        const base::Fd place = base::open_file(path, O_PATH | O_NOFOLLOW);
        base::checked(add(place.get(), is_directory(place.get()) ? rights : rights & all_on_a_file), "allow", path);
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

private:
    [[nodiscard]] long add(int fd, Rights rights) const {
        const landlock_path_beneath_attr rule{.allowed_access = rights & attributes_.filesystem, .parent_fd = fd};
        return ::syscall(SYS_landlock_add_rule, fd_.get(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
    }

    RulesetAttributes attributes_ = supported_attributes();
    base::Fd fd_;
};

}  // namespace

void restrict_paths(std::span<const std::string> writable, std::span<const int> descriptors) {
    const Ruleset ruleset;
    for (const int fd : descriptors) ruleset.allow_reopening(fd);
    // The root holds only what may be read. The host's mounts, where /dev/fd leads, are not below it.
    ruleset.allow_path("/", read_file | LANDLOCK_ACCESS_FS_READ_DIR);
    for (const std::string& path : writable) ruleset.allow_path(path, all_on_a_tree);
    ruleset.enforce();
}

}  // namespace stockade::executor
