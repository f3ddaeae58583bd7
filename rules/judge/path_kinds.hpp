#pragma once

#include <string_view>

#include "rules/judge/files.hpp"

/// What can be told from a path's names alone.
namespace stockade::rules {

/// Whether the path, or a match of its wildcards, is `place` or lies below it.
bool may_be_within(const Location& location, std::string_view place);

/// Whether the path, or a match of its wildcards, is `place` or one of its ancestors.
bool may_contain(const Location& location, std::string_view place);

/// Whether it stands for all that a directory holds: `*`, `.*`, or every result of a find.
bool is_everything_in_base(const Location& location);

/// Whether a path below the workspace is something that a build or a tool makes again.
bool is_regenerable(const Value& relative_path);

/// Whether it ends as the names of files do, and those of folders hardly ever.
bool is_named_like_a_file(const Location& location);

/// Whether it names a `.env` file that is not a template.
bool is_env_file(const Location& location);

/// Whether it is a device that every sandbox has, and that holds nobody's data.
bool is_harmless_device(const Location& location);

enum class GitPart { none, data, hooks_or_config };
GitPart git_part_of(const Location& location);

}  // namespace stockade::rules
