#include "rules/tools/settings_file.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "rules/policy/toml_reader.hpp"

namespace stockade::rules {
namespace {

using Entries = std::vector<SettingsEntry>;
using Type = TomlValue::Type;

void flatten(const TomlValue& value, std::string key, Entries& entries) {
    if (value.type() == Type::string) entries.push_back({key, value.text()});
    if (value.type() == Type::array) {
        for (const TomlValue& item : value.items()) flatten(item, key, entries);
    }
    if (value.type() != Type::table) return;
    const TomlValue* mark = value.find("default");
    if (mark != nullptr && mark->type() == Type::boolean && mark->boolean()) key += ".default";
    for (const TomlValue& each : value.entries())
        flatten(each, key.empty() ? each.key() : key + '.' + each.key(), entries);
}

std::string_view without(std::string_view text, std::string_view characters) {
    text.remove_prefix(std::min(text.find_first_not_of(characters), text.size()));
    return text.substr(0, text.find_last_not_of(characters) + 1);
}

Entries read_lines(std::string_view text, bool is_yaml) {
    Entries entries;
    std::string section;
    std::string key;
    for (const std::string_view written : base::split(text, "\r\n")) {
        std::string_view line = base::trim(written.substr(0, written.find(" #")));
        if (line.empty() || line.starts_with('#') || line.starts_with(';')) continue;
        if (line.starts_with('[')) {
            section = std::string{without(line, "[] ")} + '.';
            continue;
        }
        const bool is_indented = written.starts_with(' ') || written.starts_with('\t');
        if (line.starts_with("- ")) {
            line.remove_prefix(2);
        } else if (!is_indented || section.empty()) {
            const std::size_t end = std::min(line.find_first_of("= \t"), line.size());
            key = (is_indented && is_yaml ? "nested." : section) + std::string{without(line.substr(0, end), "\"':")};
            line = without(line.substr(end), "= \t");
        }
        for (const std::string_view word : base::split(line, " \t")) {
            if (const std::string_view bare = without(word, "\"'[],"); !bare.empty())
                entries.push_back({key, std::string{bare}});
        }
    }
    return entries;
}

/// `rest` follows a "://". A password may hold a slash that should have been escaped; a scope follows one.
std::string public_part(std::string_view rest) {
    for (std::size_t at = rest.size(); at-- > 1;) {
        if (rest[at] != '@' || rest[at - 1] == '/') continue;
        rest.remove_prefix(at + 1);
        break;
    }
    std::string kept{rest};
    if (const std::size_t query = kept.find('?'); query != std::string::npos)
        kept.erase(query, kept.find_first_of(",|", query) - query);
    // Conda's tokens are part of the path.
    if (const std::size_t token = kept.find("/t/"); token != std::string::npos)
        kept.erase(token, kept.find_first_of("/,|", token + 3) - token);
    return kept;
}

}  // namespace

Entries read_settings_file(std::string_view name, std::string_view text) {
    if (!name.ends_with(".toml") && !name.ends_with("Pipfile")) return read_lines(text, name.ends_with(".yml"));
    Entries entries;
    try {
        flatten(TomlValue::parse(text, name), "", entries);
    } catch (const base::Error&) {
        return {};  // The tool itself will say what is wrong with it.
    }
    return entries;
}

std::string without_url_secrets(std::string_view text) {
    std::string result;
    for (std::size_t mark = text.find("://"); mark != std::string_view::npos; mark = text.find("://")) {
        result += text.substr(0, mark + 3);
        text.remove_prefix(mark + 3);
        const std::size_t end = std::min({text.find_first_of(" \t\n"), text.find("://"), text.size()});
        result += public_part(text.substr(0, end));
        text.remove_prefix(end);
    }
    return result.append(text);
}

}  // namespace stockade::rules
