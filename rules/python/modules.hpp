#pragma once

#include <optional>
#include <string_view>

/// What we know about modules and names as a whole. Single functions are in api.hpp.
namespace stockade::rules::python {

/// Whether `word` is among the space-separated `words`.
bool is_among(std::string_view word, std::string_view words);

/// Whether nothing in the module of this dotted name touches files, processes or the network.
bool is_pure(std::string_view dotted);

/// Whether it is pure, or a standard module that does nothing until it is called.
bool is_safe_to_import(std::string_view dotted);

/// The unlisted module that an attribute of a known module stands for: `os` for `random._os`.
std::optional<std::string_view> module_behind(std::string_view dotted, std::string_view attribute);

/// The usual name of something that has several: `os.path` for `posixpath`.
std::string_view usual_name(std::string_view dotted);

bool is_builtin(std::string_view name);

/// Whether a builtin runs or loads code that is given as data.
bool is_dynamic_builtin(std::string_view name);

/// Whether an attribute leads to the interpreter's own objects, and so to any module.
bool is_introspective(std::string_view attribute);

/// Whether a method of this name only computes, on whichever standard object it is called.
bool is_harmless_method(std::string_view name);

}  // namespace stockade::rules::python
