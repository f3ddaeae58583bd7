#include "rules/policy/toml_reader.hpp"

#include <algorithm>
#include <array>

#include <fmt/core.h>
#include <toml++/toml.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace stockade::rules {
namespace {

constexpr int max_depth = 16;
constexpr std::size_t max_key_size = 256;
constexpr std::ptrdiff_t max_key_dots = 4096;

[[noreturn]] void fail_at(std::string_view file, std::size_t line, std::string_view problem) {
    throw base::Error{base::printable(fmt::format("{}:{}: {}", file, line, problem))};
}

void check_encoding(std::string_view text, std::string_view file) {
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") || text.substr(0, 2).find('\0') != text.npos) {
        fail_at(file, 1, "the file is encoded as UTF-16; save it as UTF-8");
    }
    for (std::size_t line = 1; !text.empty();) {
        const base::Utf8Char next = base::decode_utf8(text);
        if (!next.valid) fail_at(file, line, "this line is not UTF-8 (is it Latin-1?); save the file as UTF-8");
        if (next.code == '\n') ++line;
        text.remove_prefix(next.size);
    }
}

/// toml++ limits how deep values nest but not dotted keys, over which it recurses. A key's dots are in a header or
/// before an `=`, so this counts at least all of them.
void check_key_depth(std::string_view text, std::string_view file) {
    std::ptrdiff_t dots = 0;
    for (std::string_view line : base::split(text, "\n")) {
        if (!base::trim(line).starts_with('[')) line = line.substr(0, line.rfind('=') + 1);
        dots += std::count(line.begin(), line.end(), '.');
    }
    if (dots > max_key_dots) fail_at(file, 1, fmt::format("the file's keys have more than {} dots", max_key_dots));
}

std::string_view describe(TomlValue::Type type) {
    constexpr std::array names{"a string", "an integer", "true or false", "an array", "a table", "a decimal or a date"};
    return names[static_cast<std::size_t>(type)];
}

}  // namespace

/// Copies toml++'s tree, so that only this source pays for its header.
class TomlConverter {
public:
    explicit TomlConverter(std::string_view file) : file_{std::make_shared<const std::string>(file)} {}

    [[nodiscard]] TomlValue convert(const toml::node& node, std::string name, int depth) const {
        TomlValue value;
        value.file_ = file_;
        value.line_ = std::max<std::size_t>(node.source().begin.line, 1);
        value.name_ = std::move(name);
        if (depth > max_depth) value.fail(fmt::format("values nest deeper than the limit of {} levels", max_depth));
        if (const auto* string = node.as_string()) {
            value.type_ = TomlValue::Type::string;
            value.text_ = string->get();
            if (value.text_.find('\0') != std::string::npos) value.fail("a string cannot hold a NUL character");
        } else if (const auto* integer = node.as_integer()) {
            value.type_ = TomlValue::Type::integer;
            value.number_ = integer->get();
        } else if (const auto* boolean = node.as_boolean()) {
            value.type_ = TomlValue::Type::boolean;
            value.number_ = boolean->get() ? 1 : 0;
        } else if (const auto* array = node.as_array()) {
            value.type_ = TomlValue::Type::array;
            for (const toml::node& item : *array) value.children_.push_back(convert(item, value.name_, depth + 1));
        } else if (const auto* table = node.as_table()) {
            value.type_ = TomlValue::Type::table;
            add_entries(value, *table, depth + 1);
        }
        return value;
    }

private:
    void add_entries(TomlValue& value, const toml::table& table, int depth) const {
        for (const auto& [key, node] : table) {
            const std::string text{key.str()};
            const std::string name = value.name_.empty() ? text : value.name_ + '.' + text;
            if (name.size() > max_key_size || text.find('\0') != std::string::npos) {
                fail_at(*file_, key.source().begin.line, "this key is too long, or holds a NUL character");
            }
            value.children_.push_back(convert(node, name, depth));
            value.children_.back().key_ = text;
        }
        std::stable_sort(value.children_.begin(), value.children_.end(),
                         [](const TomlValue& a, const TomlValue& b) { return a.line_ < b.line_; });
    }

    std::shared_ptr<const std::string> file_;
};

TomlValue TomlValue::parse(std::string_view text, std::string_view file) {
    check_encoding(text, file);
    check_key_depth(text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text, file);
    try {
        return TomlConverter{file}.convert(toml::parse(text), "", 0);
    } catch (const toml::parse_error& error) {
        fail_at(file, error.source().begin.line, fmt::format("not valid TOML: {}", error.description()));
    }
}

std::string TomlValue::origin() const {
    return fmt::format("{}:{}", *file_, line_);
}

void TomlValue::fail(std::string_view problem) const {
    fail_at(*file_, line_, problem);
}

void TomlValue::expect(Type type) const {
    if (type_ == type) return;
    fail(fmt::format("{}`{}` must be {}, not {}", key_.empty() ? "each item of " : "", name_, describe(type),
                     describe(type_)));
}

const std::string& TomlValue::text() const {
    expect(Type::string);
    return text_;
}

std::int64_t TomlValue::integer() const {
    expect(Type::integer);
    return number_;
}

bool TomlValue::boolean() const {
    expect(Type::boolean);
    return number_ != 0;
}

std::span<const TomlValue> TomlValue::items() const {
    expect(Type::array);
    return children_;
}

std::vector<std::string> TomlValue::texts() const {
    std::vector<std::string> result;
    for (const TomlValue& item : items()) result.push_back(item.text());
    return result;
}

const std::string& TomlValue::choice(std::span<const std::string_view> choices) const {
    if (std::find(choices.begin(), choices.end(), text()) != choices.end()) return text_;
    const std::vector<std::string> all{choices.begin(), choices.end()};
    const std::string_view shown = std::string_view{text_}.substr(0, max_key_size);
    fail(fmt::format("`{}` does not take \"{}\"; did you mean \"{}\"? It takes: {}", name_, shown,
                     base::nearest(shown, choices), base::join(all, ", ")));
}

const std::string& TomlValue::choice(std::initializer_list<std::string_view> choices) const {
    return choice(std::span{choices.begin(), choices.size()});
}

std::span<const TomlValue> TomlValue::entries() const {
    expect(Type::table);
    return children_;
}

const TomlValue* TomlValue::find(std::string_view key) const {
    for (const TomlValue& entry : entries()) {
        if (entry.key_ == key) return &entry;
    }
    return nullptr;
}

const TomlValue& TomlValue::require(std::string_view key) const {
    const TomlValue* entry = find(key);
    if (entry == nullptr) fail(fmt::format("`{}{}{}` is missing", name_, name_.empty() ? "" : ".", key));
    return *entry;
}

std::string TomlValue::text_at(std::string_view key) const {
    const TomlValue* entry = find(key);
    return entry != nullptr ? entry->text() : "";
}

std::vector<std::string> TomlValue::texts_at(std::string_view key) const {
    const TomlValue* entry = find(key);
    return entry != nullptr ? entry->texts() : std::vector<std::string>{};
}

std::span<const TomlValue> TomlValue::items_at(std::string_view key) const {
    const TomlValue* entry = find(key);
    return entry != nullptr ? entry->items() : std::span<const TomlValue>{};
}

void TomlValue::allow_keys(std::span<const std::string_view> keys) const {
    for (const TomlValue& entry : entries()) {
        if (std::find(keys.begin(), keys.end(), entry.key_) != keys.end()) continue;
        entry.fail(fmt::format("unknown key `{}`; did you mean `{}`?", entry.name_, base::nearest(entry.key_, keys)));
    }
}

void TomlValue::allow_keys(std::initializer_list<std::string_view> keys) const {
    allow_keys(std::span{keys.begin(), keys.size()});
}

}  // namespace stockade::rules
