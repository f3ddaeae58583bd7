#include "engine/approver.hpp"

#include <unistd.h>

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "engine/resolver.hpp"
#include "gate/approvers.hpp"

namespace stockade::engine {
namespace {

Place find_program(std::string_view program, const base::Host& host) {
    const std::string here = current_directory();
    Resolver resolver;
    if (base::contains(program, "/")) {
        return resolver.resolve(base::join_path(here, base::expand_home(program, host.home)));
    }
    for (const std::string_view folder : base::split(host.variable("PATH").value_or("/usr/bin:/bin"), ":")) {
        Place place = resolver.resolve(base::join_path(base::join_path(here, folder), program));
        if (base::file_type(place.real) == base::FileType::regular && ::access(place.real.c_str(), X_OK) == 0) {
            return place;
        }
    }
    throw base::Error{fmt::format("the approver \"{}\" is not on PATH", program)};
}

/// The workspace counts in read-only mode too, since an earlier run may have had another mode.
bool could_be_written(std::string_view path, const Setup& setup) {
    const rules::Entries& granted = setup.policy.filesystem.write;
    return base::is_within(path, setup.context.workspace) ||
           std::any_of(granted.begin(), granted.end(),
                       [&](const auto& entry) { return base::is_within(path, entry.value); });
}

}  // namespace

gate::Approver approver_for(std::string_view name, const Setup& setup) {
    const base::Host& host = setup.context.host;
    if (!name.starts_with(gate::program_prefix) || name == gate::program_prefix)
        return gate::approver_named(name, host);

    const Place place = find_program(name.substr(gate::program_prefix.size()), host);
    const auto is_exposed = [&](const Link& link) { return could_be_written(link.path, setup); };
    if (could_be_written(place.real, setup) || std::any_of(place.links.begin(), place.links.end(), is_exposed)) {
        throw base::Error{fmt::format(
            "the approver {} runs outside the sandbox, and sandboxed code could replace it: keep it out of the "
            "workspace and of what the policy makes writable",
            place.path)};
    }
    return gate::approver_named(std::string{gate::program_prefix} + place.path, host);
}

}  // namespace stockade::engine
