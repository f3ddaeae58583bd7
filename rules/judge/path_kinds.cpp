#include "rules/judge/path_kinds.hpp"

#include <algorithm>

#include "base/path.hpp"
#include "base/text.hpp"
#include "rules/pattern.hpp"

namespace stockade::rules {
namespace {

using Mark = Value::Mark;

constexpr std::string_view regenerable_directories =
    "build|_build|build[-_]debug|build[-_]release|build[-_]?san|cmake-build-*|CMakeFiles|dist|target|out|obj|node_"
    "modules|bower_components|"
    "__pycache__|.pytest_cache|.mypy_cache|.ruff_cache|.hypothesis|.tox|.nox|.eggs|*.egg-info|.venv|venv|htmlcov|"
    "coverage|.nyc_output|.next|.nuxt|.svelte-kit|.turbo|.vite|.parcel-cache|.cache|.gradle|.ipynb_checkpoints|"
    ".dart_tool|.zig-cache|zig-out|.stack-work|dist-newstyle|.doctrees|*.dSYM|_site|.docusaurus|.angular|playwright-"
    "report";
constexpr std::string_view regenerable_files =
    "*.pyc|*.pyo|*.o|*.obj|*.class|*.gcda|*.gcno|*.tsbuildinfo|.coverage|.coverage.*|.DS_Store|CMakeCache.txt";

std::vector<Value> components(const Value& path) {
    std::vector<Value> names;
    for (const std::string_view name : base::split(path.encoded(), "/")) {
        names.push_back(Value::from_encoded(std::string{name}));
    }
    return names;
}

/// A gap could be any name, but to take it for a sensitive one would be a guess. A wildcard is a way to spell one.
bool may_name(const Value& component, std::string_view name) {
    const bool is_guess = component.has_open_gap() || component.has(Mark::subpath) || component.has(Mark::name) ||
                          component.has(Mark::number);
    return !is_guess && could_be(component, name, true);
}

/// Compares the location's wildcards with what `place` has below its base, as far as both go.
/// Returns how many more components the location has, or nothing if they differ.
std::optional<std::ptrdiff_t> compare_below_base(const Location& location, std::string_view place) {
    if (!base::is_within(place, location.base)) return std::nullopt;
    place.remove_prefix(std::min(place.find_first_not_of('/', location.base.size()), place.size()));
    // Most places differ at their first letter, and splitting is dear.
    const char first = location.rest.encoded()[0];
    if (!place.empty() && first != '\0' && first != '/' && first != place[0]) return std::nullopt;
    const std::vector<std::string_view> names = base::split(place, "/");
    const std::vector<Value> globs = components(location.rest);
    for (std::size_t i = 0; i < std::min(names.size(), globs.size()); ++i) {
        if (!may_name(globs[i], names[i])) return std::nullopt;
    }
    return std::ssize(globs) - std::ssize(names);
}

}  // namespace

bool may_be_within(const Location& location, std::string_view place) {
    if (base::is_within(location.base, place)) return true;
    return !location.rest.empty() && compare_below_base(location, place).value_or(-1) >= 0;
}

bool may_contain(const Location& location, std::string_view place) {
    return compare_below_base(location, place).value_or(1) <= 0;
}

bool is_everything_in_base(const Location& location) {
    if (location.rest.has_open_gap() || location.rest.has(Mark::name) || location.rest.has(Mark::number)) return false;
    const std::string glob = location.rest.filled("*");
    return !location.rest.empty() && matches_pattern("*[*]*", glob) &&
           glob.find_first_not_of("*?./[!^]") == std::string::npos;
}

bool is_regenerable(const Value& relative_path) {
    const std::vector<Value> names = components(relative_path);
    return std::any_of(names.begin(), names.end(), [&names](const Value& name) {
        const std::string text = name.display();
        return matches_pattern(regenerable_directories, text) ||
               (&name == &names.back() && matches_pattern(regenerable_files, text));
    });
}

bool is_named_like_a_file(const Location& location) {
    return !location.rest.has_gap() &&
           matches_pattern("*.json|*.lock|*.yaml|*.txt|*.csv|*.log|*.png|*.pdf|*.gz|*.tgz|*.zip|*.whl",
                           location.whole().display());
}

bool is_env_file(const Location& location) {
    const Value name = Value::from_encoded(std::string{base::file_name(location.whole().encoded())});
    if (may_name(name, ".env")) return true;
    return name.known_prefix().starts_with(".env.") &&
           !matches_pattern("*.example|*.sample|*.template|*.tmpl|*.dist|*.defaults|*.schema", name.display());
}

bool is_harmless_device(const Location& location) {
    return (location.base.starts_with("/dev/") || location.base.starts_with("/proc/self/fd")) &&
           matches_pattern(
               "/dev/null|/dev/zero|/dev/full|/dev/random|/dev/urandom|/dev/tty|/dev/stdin|/dev/stdout|/dev/stderr|"
               "/dev/fd|/dev/fd/*|/proc/self/fd|/proc/self/fd/*",
               location.base);
}

GitPart git_part_of(const Location& location) {
    if (location.rest.empty() && !base::contains(location.base, "/.git")) return GitPart::none;
    const std::vector<Value> names = components(location.whole());
    auto name = std::find_if(names.begin(), names.end(), [](const Value& each) { return may_name(each, ".git"); });
    if (name == names.end()) return GitPart::none;
    if (++name == names.end()) return GitPart::data;
    const auto runs_code = [](const Value& each) {
        return may_name(each, "hooks") || may_name(each, "config") || may_name(each, "config.worktree") ||
               may_name(each, "commondir");
    };
    const bool holds_repositories = *name == "modules" || *name == "worktrees";
    return std::any_of(name, holds_repositories ? names.end() : name + 1, runs_code) ? GitPart::hooks_or_config
                                                                                     : GitPart::data;
}

}  // namespace stockade::rules
