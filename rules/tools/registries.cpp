#include "rules/tools/registries.hpp"

#include <span>

#include <fmt/core.h>

#include "base/path.hpp"
#include "base/text.hpp"
#include "rules/pattern.hpp"
#include "rules/places.hpp"
#include "rules/tools/installed_defaults.hpp"
#include "rules/tools/settings_file.hpp"

namespace stockade::rules {
namespace {

using Words = std::vector<std::string>;
using Entries = std::vector<SettingsEntry>;

/// One setting, and the ways to give it, strongest first. Lists are separated by spaces.
struct Option {
    enum class Kind {
        primary,  ///< Replaces the built-in registry. The strongest source wins.
        extra,    ///< All sources add up.
        other,    ///< Names nothing to fetch from, but the registry does not work without it.
    };

    Kind kind;
    std::string_view flags, variables;
    std::string_view keys;             ///< A pattern.
    std::string_view separator = " ";  ///< Of a list in the variable.
};

struct Manager {
    std::string_view programs;  ///< A pattern.
    std::span<const Option> options;
    // Strongest first. In these, "CONFIG/" is the XDG folder, "CARGO/" is Cargo's and "NODE/" is node's prefix.
    std::string_view project_files, user_files, system_files;
    std::string_view moved_by;  ///< Variables that name a file to read in place of the user's.
    Words (*built_in)(const Context&) = nullptr;
    /// Writes the user's settings in the file's own form, where variables would not do.
    std::string (*copy)(const Entries&) = nullptr;
};

std::string as_npmrc(const Entries& entries) {
    std::string text;
    for (const SettingsEntry& entry : entries) text += fmt::format("{}={}\n", entry.key, entry.word);
    return text;
}

std::string as_gemrc(const Entries& entries) {
    std::string text = ":sources:\n";
    for (const SettingsEntry& entry : entries) text += fmt::format("- {}\n", entry.word);
    return text;
}

using enum Option::Kind;

// clang-format off
constexpr Option npm[] = {
    {primary, "--registry", "npm_config_registry NPM_CONFIG_REGISTRY", "registry"},
    {extra, "", "", "@*:registry"},
};
constexpr Option yarn[] = {
    {primary, "--registry", "YARN_NPM_REGISTRY_SERVER YARN_REGISTRY npm_config_registry", "npmRegistryServer|registry"},
    {extra, "", "", "@*:registry|nested.npmRegistryServer"},
};
constexpr Option pip[] = {
    {primary, "-i --index-url", "PIP_INDEX_URL", "*.index[-_]url"},
    {extra, "", "PIP_EXTRA_INDEX_URL", "*.extra[-_]index[-_]url"},
    {extra, "", "PIP_FIND_LINKS", "*.find[-_]links"},
    {other, "", "PIP_TRUSTED_HOST", "*.trusted[-_]host"},
};
constexpr Option uv[] = {
    {primary, "-i --index-url --default-index", "UV_DEFAULT_INDEX UV_INDEX_URL", "index-url|*.index-url|*index.default.url"},
    {extra, "", "UV_INDEX UV_EXTRA_INDEX_URL", "*extra-index-url|*index.url"},
    {other, "", "UV_INSECURE_HOST", "*allow-insecure-host"},
};
constexpr Option python_project[] = {{extra, "", "", "source.url|tool.poetry.source*.url|tool.pdm.source.url"}};
constexpr Option conda[] = {
    {primary, "", "CONDA_CHANNEL_ALIAS MAMBA_CHANNEL_ALIAS", "channel_alias"},
    {extra, "", "CONDA_CHANNELS", "channels", ","},
    {extra, "", "CONDA_DEFAULT_CHANNELS", "default_channels", ","},
};
constexpr Option cargo[] = {{primary, "--index", "", "source.*.registry"}, {extra, "", "", "registries.*.index"}};
constexpr Option go[] = {
    {primary, "", "GOPROXY", "GOPROXY"},
    {other, "", "GOSUMDB", "GOSUMDB"}, {other, "", "GONOSUMDB", "GONOSUMDB"},
    {other, "", "GOPRIVATE", "GOPRIVATE"}, {other, "", "GONOPROXY", "GONOPROXY"},
};
constexpr Option ruby[] = {{primary, "-s --source", "", "source|sources"}};

constexpr Manager managers[] = {
    {"npm|npx|pnpm|pnpx|bun|bunx", npm, ".npmrc", "~/.npmrc", "NODE/etc/npmrc NODE/../etc/npmrc",
     "npm_config_userconfig NPM_CONFIG_USERCONFIG", npm_default, as_npmrc},
    {"yarn", yarn, ".yarnrc.yml .yarnrc .npmrc", "~/.yarnrc.yml ~/.yarnrc ~/.npmrc", "", ""},
    {"pip|pipx", pip, "", "CONFIG/pip/pip.conf ~/.pip/pip.conf", "/etc/pip.conf /etc/xdg/pip/pip.conf",
     "PIP_CONFIG_FILE", pip_default},
    {"uv|uvx", uv, "uv.toml pyproject.toml", "CONFIG/uv/uv.toml", "/etc/uv/uv.toml", "UV_CONFIG_FILE", pip_default},
    {"poetry|pdm|pipenv", python_project, "pyproject.toml Pipfile", "", "", "", pip_default},
    {"conda|mamba|micromamba", conda, "", "~/.mambarc ~/.condarc ~/.conda/.condarc CONFIG/conda/.condarc",
     "/etc/conda/.condarc /etc/conda/condarc", "CONDARC"},
    {"cargo", cargo, ".cargo/config.toml", "CARGO/config.toml", "", ""},
    {"go", go, "", "CONFIG/go/env", "", "GOENV", go_default},
    {"gem", ruby, "", "~/.gemrc CONFIG/gem/gemrc", "/etc/gemrc", "GEMRC", nullptr, as_gemrc},
    {"bundle|bundler", ruby, "Gemfile", "", "", ""},
};
// clang-format on

std::optional<std::string> first_variable(std::string_view names, const Surroundings& around) {
    for (const std::string_view name : base::split(names, " ")) {
        if (std::optional<std::string> value = around.variable(name); value && !value->empty()) return value;
    }
    return std::nullopt;
}

std::string located(std::string_view name, const Context& context) {
    const base::Host& host = context.host;
    const std::string_view rest = name.substr(name.find('/') + 1);
    if (name.starts_with("NODE/")) {
        const std::string prefix = installation_of("node", context);
        return prefix.empty() ? "" : base::join_path(prefix, rest);
    }
    if (name.starts_with("CONFIG/")) return base::join_path(host.xdg_directory("CONFIG", ".config"), rest);
    return name.starts_with("CARGO/") ? base::join_path(cargo_home(host), rest) : base::expand_home(name, host.home);
}

/// A manager's files that exist, strongest first.
class SettingsFiles {
public:
    explicit SettingsFiles(const Surroundings& around) : around_{around} {}

    void add_project(const Manager& manager) {
        for (std::string_view folder = around_.cwd; folder != "/" && base::is_within(folder, around_.context.workspace);
             folder = base::parent_path(folder)) {
            for (const std::string_view name : base::split(manager.project_files, " "))
                add(base::join_path(folder, name));
        }
    }

    void add_user(const Manager& manager) {
        const std::optional<std::string> moved = first_variable(manager.moved_by, around_);
        moved ? add(base::join_path(around_.cwd, *moved)) : add_all(manager.user_files);
    }

    void add_all(std::string_view names) {
        for (const std::string_view name : base::split(names, " ")) add(located(name, around_.context));
    }

    [[nodiscard]] Entries entries_for(const Option& option) const {
        Entries found;
        for (const Entries& file : files_) {
            std::copy_if(file.begin(), file.end(), std::back_inserter(found),
                         [&](const SettingsEntry& entry) { return matches_pattern(option.keys, entry.key); });
            if (option.kind == primary && !found.empty()) break;
        }
        return found;
    }

private:
    void add(const std::string& path) {
        if (!path.starts_with('/')) return;
        if (const auto text = around_.read(path)) files_.push_back(read_settings_file(path, *text));
    }

    const Surroundings& around_;
    std::vector<Entries> files_;
};

Words flag_values(std::string_view flags, const Words& arguments) {
    Words values;
    for (const std::string_view flag : base::split(flags, " ")) {
        for (std::size_t i = 0; i < arguments.size(); ++i) {
            const std::string& word = arguments[i];
            if (word == flag && i + 1 < arguments.size()) values.push_back(arguments[i + 1]);
            if (word.starts_with(flag) && word[flag.size()] == '=') values.push_back(word.substr(flag.size() + 1));
        }
    }
    return values;
}

/// A file of requirements holds the same flags and URLs as a command line.
Words with_requirements(Words arguments, const Surroundings& around) {
    for (const std::string& name : flag_values("-r --requirement", arguments)) {
        const std::string text = around.read(base::join_path(around.cwd, name)).value_or("");
        for (const std::string_view line : base::split(text, "\r\n")) {
            for (const std::string_view word : base::split(line.substr(0, line.find('#')), " \t"))
                arguments.emplace_back(word);
        }
    }
    return arguments;
}

Words values_of(const Option& option, const Words& arguments, const SettingsFiles& files, const Surroundings& around) {
    Words values = flag_values(option.flags, arguments);
    const auto is_open = [&] { return option.kind != primary || values.empty(); };
    if (const auto value = first_variable(option.variables, around); value && is_open()) values.push_back(*value);
    if (!is_open()) return values;
    for (SettingsEntry& entry : files.entries_for(option)) values.push_back(std::move(entry.word));
    return values;
}

void add_urls(std::string_view text, Words& urls) {
    for (const std::string_view piece : base::split(text, " \t\n,|")) {
        if (base::contains(piece, "://") && !base::contains(piece, "file://")) urls.emplace_back(piece);
    }
}

void add_settings(const Manager& manager, const Surroundings& around, RegistrySettings& settings) {
    SettingsFiles project{around};
    SettingsFiles user{around};
    user.add_user(manager);
    Entries copied;
    for (const Option& option : manager.options) {
        Words words;
        for (const SettingsEntry& entry : user.entries_for(option)) {
            words.push_back(without_url_secrets(entry.word));
            copied.push_back({entry.key, words.back()});
        }
        for (const std::string_view name : base::split(option.variables, " ")) {
            if (const auto value = around.variable(name)) settings.variables.emplace(name, without_url_secrets(*value));
        }
        if (words.empty() || option.variables.empty() || manager.copy != nullptr) continue;
        if (first_variable(option.variables, around)) continue;
        if (option.kind == primary) {
            // A variable would beat the project's own choice, which the user's file does not.
            project.add_project(manager);
            if (!project.entries_for(option).empty()) continue;
            words = {words.back()};
        }
        settings.variables.emplace(base::split(option.variables, " ")[0], base::join(words, option.separator));
    }
    if (manager.copy != nullptr && !copied.empty())
        settings.files.emplace(base::split(manager.moved_by, " ")[0], manager.copy(copied));
}

}  // namespace

std::optional<Words> registries_of(std::string_view program, const Words& arguments, const Surroundings& around) {
    const auto* manager = std::find_if(std::begin(managers), std::end(managers),
                                       [&](const Manager& each) { return matches_pattern(each.programs, program); });
    if (manager == std::end(managers)) return std::nullopt;
    SettingsFiles files{around};
    files.add_project(*manager);
    files.add_user(*manager);
    files.add_all(manager->system_files);

    const Words words = manager->built_in == pip_default ? with_requirements(arguments, around) : arguments;
    Words urls;
    bool is_replaced = false;
    for (const Option& option : manager->options) {
        if (option.kind == other) continue;
        const std::size_t before = urls.size();
        for (const std::string& value : values_of(option, words, files, around)) {
            add_urls(value, urls);
            if (option.kind == primary && urls.size() == before) urls.emplace_back();
        }
        is_replaced = is_replaced || (option.kind == primary && urls.size() > before);
    }
    if (!is_replaced) {
        const Words built_in = manager->built_in != nullptr ? manager->built_in(around.context) : Words{};
        urls.insert(urls.end(), built_in.begin(), built_in.end());
        if (built_in.empty()) urls.emplace_back();
    }
    for (const std::string& word : words) add_urls(word, urls);
    return urls;
}

RegistrySettings registry_settings(const Surroundings& around) {
    RegistrySettings settings;
    for (const Manager& manager : managers) add_settings(manager, around, settings);
    return settings;
}

}  // namespace stockade::rules
