#pragma once

#include "engine/plan.hpp"

namespace stockade::engine {

/// For a backend that cannot keep part of a writable tree read-only: hands the workspace's protected paths and its
/// repository to the guard. Throws if anything else would be left writable. `site` has to be surveyed as for a run
/// that writes git.
void watch_exposed_paths(const Setup& setup, const Site& site, std::string_view backend, Plan& plan);

}  // namespace stockade::engine
