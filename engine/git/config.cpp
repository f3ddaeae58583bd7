#include "engine/git/config.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/text.hpp"

namespace stockade::engine::git {
namespace {

bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

/// Appends the text between `from` and an item, and returns where to go on: past the line, if the item had it alone.
std::size_t copy_all_but(std::string_view text, std::size_t from, const ConfigItem& item, std::string& result) {
    result += text.substr(from, item.start - from);
    while (!result.empty() && is_blank(result.back())) result.pop_back();
    const bool has_own_line = (result.empty() || result.back() == '\n') && text.substr(item.end, 1) == "\n";
    return item.end + (has_own_line ? 1 : 0);
}

bool say_the_same(const std::vector<ConfigItem>& left, const std::vector<ConfigItem>& right) {
    return std::equal(left.begin(), left.end(), right.begin(), right.end(),
                      [](const ConfigItem& a, const ConfigItem& b) { return a.says_the_same_as(b); });
}

}  // namespace

std::optional<FilteredConfig> filter_changes(std::string_view before, std::string_view after,
                                             const SettingFilter& is_allowed) {
    const std::optional<std::vector<ConfigItem>> items = parse_config(after);
    if (!items) return std::nullopt;
    const std::vector<ConfigItem> old_items = parse_config(before).value_or(std::vector<ConfigItem>{});
    std::map<std::pair<std::string, std::optional<std::string>>, int> unmatched;
    for (const ConfigItem& item : old_items) ++unmatched[{item.key, item.value}];

    std::string text;
    std::set<std::string> refused;
    std::vector<ConfigItem> kept;
    std::size_t copied = 0;
    for (const ConfigItem& item : *items) {
        const bool is_old = unmatched[{item.key, item.value}]-- > 0;
        if (is_old || (!item.key.empty() && is_allowed(item.key, item.value.value_or("true")))) {
            kept.push_back(item);
        } else {
            refused.insert(item.key);
            copied = copy_all_but(after, copied, item, text);
        }
    }
    if (refused.empty()) return FilteredConfig{std::string{after}};
    text += after.substr(copied);
    if (!text.empty() && !text.ends_with('\n')) text += '\n';
    for (const ConfigItem& item : old_items) {
        if (item.key.empty() || !refused.contains(item.key) || unmatched[{item.key, item.value}]-- <= 0) continue;
        text += format_setting(item.key, item.value);
        kept.push_back(item);
    }

    // Cutting text out must not have changed the meaning of the rest.
    const auto reread = parse_config(text);
    if (!reread || !say_the_same(*reread, kept)) return std::nullopt;
    if (say_the_same(kept, old_items)) text = before;
    return FilteredConfig{std::move(text), {refused.begin(), refused.end()}};
}

}  // namespace stockade::engine::git
