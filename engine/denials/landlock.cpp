#include "engine/denials/landlock.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace stockade::engine {

void add_landlock_denials(const executor::Result& result, std::vector<gate::Denial>& denials) {
    constexpr const char* no_network = "the landlock backend has no network, not even loopback; see 'stockade doctor'";
    for (gate::Denial& denial : denials) {
        if (denial.kind == "connect") denial = {.kind = "connect", .target = denial.target, .reason = no_network};
    }
    const std::string errors = result.last_errors + result.err;
    const auto mentions = [](std::string_view text, std::initializer_list<std::string_view> signs) {
        return std::ranges::any_of(signs, [&](std::string_view sign) { return base::contains(text, sign); });
    };
    const auto is_refusal = [&](std::string_view text) { return mentions(text, {"Permission denied", "EACCES"}); };
    if (!is_refusal(errors)) return;

    if (mentions(errors, {"SemLock", "shm_open", "/dev/shm"})) {
        denials.push_back({"write", "/dev/shm", "--allow-write", "/dev/shm",
                           "the landlock backend has no shared memory but the host's"});
    }
    const auto is_about_tmp = [&](std::string_view line) {
        return is_refusal(line) && mentions(line, {" /tmp/", "'/tmp/", "\"/tmp/", "‘/tmp/"});
    };
    if (std::ranges::any_of(base::split(errors, "\n"), is_about_tmp)) {
        denials.push_back({.kind = "write", .target = "/tmp", .reason = "on the landlock backend, use $TMPDIR"});
    }
    const bool has_connect = std::ranges::any_of(denials, [](const auto& denial) { return denial.kind == "connect"; });
    if (!has_connect && mentions(errors, {"socket.__init__", "socket: Permission denied", "listen EACCES"})) {
        denials.push_back({.kind = "connect", .reason = no_network});
    }
}

}  // namespace stockade::engine
