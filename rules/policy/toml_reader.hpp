#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stockade::rules {

/// A value of a TOML document that knows where it was written. Every error is a base::Error that starts with
/// "FILE:LINE: ", and each accessor throws one if the value has another type.
class TomlValue {
public:
    enum class Type { string, integer, boolean, array, table, other };

    /// The document's top table. `file` is only for messages. A BOM and CRLF are fine; UTF-16 and Latin-1 are named.
    static TomlValue parse(std::string_view text, std::string_view file);

    [[nodiscard]] Type type() const { return type_; }
    [[nodiscard]] const std::string& key() const { return key_; }    ///< In its table.
    [[nodiscard]] const std::string& name() const { return name_; }  ///< From the top, such as "limits.timeout".
    [[nodiscard]] std::string origin() const;                        ///< "FILE:LINE"
    [[nodiscard]] std::size_t line() const { return line_; }

    /// Never holds a NUL.
    [[nodiscard]] const std::string& text() const;
    [[nodiscard]] std::int64_t integer() const;
    [[nodiscard]] bool boolean() const;
    [[nodiscard]] std::span<const TomlValue> items() const;
    [[nodiscard]] std::vector<std::string> texts() const;  ///< An array of strings.

    /// A string that has to be one of `choices`.
    [[nodiscard]] const std::string& choice(std::span<const std::string_view> choices) const;
    [[nodiscard]] const std::string& choice(std::initializer_list<std::string_view> choices) const;

    /// A table's values, in the file's order.
    [[nodiscard]] std::span<const TomlValue> entries() const;
    [[nodiscard]] const TomlValue* find(std::string_view key) const;
    [[nodiscard]] const TomlValue& require(std::string_view key) const;

    /// The value of a table's key, or an empty one if the key is absent.
    [[nodiscard]] std::string text_at(std::string_view key) const;
    [[nodiscard]] std::vector<std::string> texts_at(std::string_view key) const;
    [[nodiscard]] std::span<const TomlValue> items_at(std::string_view key) const;

    /// Throws for any other key of this table, and names the nearest of these.
    void allow_keys(std::span<const std::string_view> keys) const;
    void allow_keys(std::initializer_list<std::string_view> keys) const;

    /// Escapes whatever in `problem` a terminal would act on.
    [[noreturn]] void fail(std::string_view problem) const;

private:
    friend class TomlConverter;

    void expect(Type type) const;

    Type type_ = Type::other;
    std::shared_ptr<const std::string> file_;
    std::size_t line_ = 1;
    std::string key_;
    std::string name_;
    std::string text_;
    std::int64_t number_ = 0;
    std::vector<TomlValue> children_;
};

}  // namespace stockade::rules
