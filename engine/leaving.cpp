#include "engine/leaving.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "rules/policy/exits.hpp"

namespace stockade::engine {
namespace {

std::string_view program_of(const rules::Setting<std::string>& entry) {
    return std::string_view{entry.value}.substr(0, entry.value.find(' '));
}

/// Word for word: a flag before the subcommand, as in `git -c ... push`, can make it another command.
bool is_listed(const std::vector<std::string>& argv, const rules::Entries& list) {
    return std::ranges::any_of(list, [&](const auto& entry) {
        const std::vector<std::string_view> words = base::split(entry.value, " ");
        return words.size() <= argv.size() && std::equal(words.begin(), words.end(), argv.begin());
    });
}

/// Screens the code with the listed programs turned into functions that do nothing. What is left, with their
/// redirections, variables and substitutions, has to be read-only, as has each use of them that is not listed.
bool does_only_what_is_listed(const Code& code, const Setup& setup, const rules::Entries& list) {
    const auto screen = [&](const std::string& text) {
        return rules::screen(text, rules::Language::bash, setup.policy, setup.context);
    };
    std::string stand_ins;
    for (const auto& entry : list) stand_ins += fmt::format("{}() {{ :; }}\n", program_of(entry));
    const rules::Report rest = screen(stand_ins + code.text);
    return rest.read_only && std::ranges::all_of(rest.effects, [&](const rules::Effect& effect) {
               std::vector<std::string> argv;
               for (const auto& word : effect.argv) argv.push_back(word.value());
               const auto stands_in = [&](const auto& entry) { return program_of(entry) == argv.front(); };
               if (argv.empty() || std::ranges::none_of(list, stands_in) || is_listed(argv, list)) return true;
               return screen(code_from_argv(argv).text).read_only;
           });
}

/// Sandboxed code could have left a program there under a listed or harmless name.
void drop_writable_folders_from_path(Setup& setup) {
    base::Environment& environment = setup.context.host.environment;
    std::vector<std::string> kept;
    for (const std::string_view folder : base::split(environment["PATH"], ":")) {
        if (!folder.starts_with('/')) continue;
        const auto is_in = [&](const std::string& tree) {
            return base::is_within(base::normal_path(folder), tree) || base::is_within(base::real_path(folder), tree);
        };
        const auto grants_it = [&](const auto& entry) { return is_in(entry.value); };
        if (!is_in(setup.context.workspace) && std::ranges::none_of(setup.policy.filesystem.write, grants_it)) {
            kept.emplace_back(folder);
        }
    }
    environment["PATH"] = kept.empty() ? "/usr/bin:/bin" : base::join(kept, ":");
    setup.policy.env.set.erase("PATH");
}

}  // namespace

void require_gates_for_mode(const Setup& setup) {
    if (setup.policy.mode.value != rules::Mode::danger_full_access) return;
    if (const rules::Exits exits = rules::load_exits(setup.context); !exits.full_access) {
        throw base::Error{
            fmt::format("danger-full-access is refused, because your own policy does not enable it: that takes "
                        "[sandbox] full_access = true in {}",
                        exits.file)};
    }
    if (setup.policy.mode.origin == "--mode") return;
    throw base::Error{fmt::format(
        "danger-full-access is refused, because the call did not ask for it: that takes --mode danger-full-access, "
        "not the line at {}",
        setup.policy.mode.origin)};
}

Setup pass_gates(const Code& code, Setup setup) {
    require_gates_for_mode(setup);
    if (setup.policy.mode.value == rules::Mode::danger_full_access) return setup;
    if (setup.policy.mode.value == rules::Mode::read_only) {
        throw base::Error{
            fmt::format("--unsandboxed is refused, because only the sandbox can keep a run read-only ({})",
                        setup.policy.mode.origin)};
    }
    const rules::Exits exits = rules::load_exits(setup.context);
    if (exits.commands.empty() || code.language != rules::Language::bash ||
        !does_only_what_is_listed(code, setup, exits.commands)) {
        throw base::Error{fmt::format(
            "--unsandboxed is refused, because your own policy does not enable it for this code: each command has to "
            "be on the list [commands] unsandboxed in {}, with arguments that are known before the run, and all else "
            "has to be read-only",
            exits.file)};
    }
    drop_writable_folders_from_path(setup);
    // Whatever screening cannot see into is now known to be on the list.
    setup.policy.verdicts.try_emplace("command.opaque",
                                      rules::Setting<rules::Verdict>{rules::Verdict::allow, exits.commands[0].origin});
    return setup;
}

}  // namespace stockade::engine
