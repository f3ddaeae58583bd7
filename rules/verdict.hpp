#pragma once

#include <optional>
#include <string_view>

namespace stockade::rules {

/// In order of strictness.
enum class Verdict { allow, ask, deny };

constexpr std::string_view name_of(Verdict verdict) {
    return verdict == Verdict::allow ? "allow" : verdict == Verdict::ask ? "ask" : "deny";
}

constexpr std::optional<Verdict> verdict_named(std::string_view name) {
    for (const Verdict verdict : {Verdict::allow, Verdict::ask, Verdict::deny}) {
        if (name == name_of(verdict)) return verdict;
    }
    return std::nullopt;
}

}  // namespace stockade::rules
