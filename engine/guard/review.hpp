#pragma once

#include <string>

#include "engine/guard/baseline.hpp"
#include "engine/guard/quarantine.hpp"

namespace stockade::engine {

/// Sets aside the protected paths that have appeared since the baseline, and puts back the links that led to them.
void review_places(const Baseline& baseline, Quarantine& quarantine);

/// The files and folders at and below `paths`.
git::ControlFiles read_exposed(const std::vector<std::string>& paths);

/// Sets aside what is new or changed in the protected paths that the backend left writable, and puts back what was
/// there.
void review_exposed(const Baseline& baseline, Quarantine& quarantine);

/// Undoes the changes in git directories that would make git run a program or look elsewhere, and keeps the rest.
void review_git(const Baseline& baseline, const std::string& workspace, Quarantine& quarantine);

/// Text that changes when the file is replaced or changed.
std::string identity_of(const std::string& path);

}  // namespace stockade::engine
