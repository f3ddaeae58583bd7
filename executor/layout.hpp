#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "executor/route.hpp"
#include "executor/spec.hpp"

namespace stockade::executor {

/// One act in building the sandbox's root.
struct Step {
    enum class Kind : std::uint8_t {
        make_directory,
        make_file,     ///< Holding `argument`.
        make_symlink,  ///< To `argument`.
        bind_read,     ///< The host's `argument`, like the next two.
        bind_write,
        bind_device,
        cover_file,   ///< With something that cannot be opened.
        pin,          ///< Mounts it on itself, since a mount point cannot be renamed or removed.
        mount_tmpfs,  ///< With the octal mode in `argument`.
        mount_shm,    ///< A tmpfs for everyone, of the size in `argument`.
        mount_tmp,    ///< The same, but all steps of this kind share one size.
        mount_devpts,
        mount_proc,
        seal,  ///< Makes that one mount read-only.
    };

    Kind kind{};
    std::string path;  ///< Inside the sandbox, and free of symlinks.
    std::string argument;

    bool operator==(const Step&) const = default;
};

/// The mode of a tmpfs that hides a folder. It can be searched, for what a longer rule shows below it.
inline constexpr std::string_view cover_mode = "111";

struct Layout {
    std::vector<Step> steps;            ///< In order. The first one mounts "/".
    std::vector<std::string> writable;  ///< The trees outside which nothing is written.
};

/// Whether the host's `path` lies in a writable tree, in a part that only a mount keeps read-only or denied.
bool is_carved_out(const Layout& layout, std::string_view path);

/// Decides the fewest mounts that enforce `rules`, and changes nothing. Throws if `cwd` is missing or denied.
Layout plan_layout(std::span<const PathRule> rules, const std::string& cwd, const Probe& probe);

/// The steps that a layout begins with, unless a rule shows "/" itself: an empty root, /proc and most of /dev.
std::vector<Step> usual_first_steps();

/// Mounts that nearly every layout has further on.
std::vector<Step> usual_later_mounts();

/// Makes /dev/shm no larger than the limit on memory and, if there is a limit on it, /tmp and /var/tmp fresh.
/// Throws if /tmp is not the sandbox's own.
void bound_memory_folders(Layout& layout, const Limits& limits);

}  // namespace stockade::executor
