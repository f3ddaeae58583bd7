#pragma once

#include <string_view>

#include "rules/context.hpp"
#include "rules/policy/policy.hpp"
#include "rules/report.hpp"

namespace stockade::rules {

enum class Language { bash, python };

constexpr std::string_view name_of(Language language) {
    return language == Language::bash ? "bash" : "python";
}

/// Works out what the code would do and judges it. Reads files, and runs nothing.
/// Throws base::Error for input that is not code, or is past a stated limit of size or depth.
/// `file` is the path that the code takes for its own, if it was read from one.
Report screen(std::string_view code, Language language, const Policy& policy, const Context& context,
              std::string_view file = {});

}  // namespace stockade::rules
