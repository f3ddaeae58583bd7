#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "rules/value.hpp"

namespace stockade::rules::python {

struct Container;
struct File;
struct Function;

constexpr std::size_t max_word_size = 200;

/// A Python object, as far as it is known before the run. Whatever it points to outlives it.
struct Object {
    enum class Kind : std::uint8_t {
        unknown,
        download,  ///< Unknown, and from the network.
        unbound,   ///< No object: the name is looked up further out.
        none,
        yes,  ///< True.
        no,
        number,
        text,        ///< A str or bytes.
        path,        ///< A pathlib.Path.
        command,     ///< The words that shlex.split() makes of `text`.
        symbol,      ///< A module or something in one, by its dotted name: "os.path.join", "builtins.open".
        attributes,  ///< The `__dict__` of a symbol.
        list,        ///< Also a tuple, a set or an iterator.
        dictionary,
        file,  ///< Open at the path `text`; `file` is set if it is being written.
        function,
        own_class,
        method,  ///< The attribute `member` of an object of kind `receiver`, which the other fields describe.
    };

    Kind kind = Kind::unknown;
    Kind receiver = Kind::unknown;
    const Value* text = nullptr;
    const Value* member = nullptr;
    Container* container = nullptr;
    File* file = nullptr;
    Function* function = nullptr;
    bool has_downloaded_text = false;

    bool operator==(const Object&) const = default;

    [[nodiscard]] bool is_string() const { return kind == Kind::text || kind == Kind::path; }
    [[nodiscard]] bool is_symbol(std::string_view name) const { return kind == Kind::symbol && *text == name; }
    [[nodiscard]] bool is_download() const {
        return kind == Kind::download || receiver == Kind::download || has_downloaded_text;
    }
    /// Whether it is a string without gaps, and short enough to be a name, a mode or a key.
    [[nodiscard]] bool is_word() const {
        return kind == Kind::text && text->encoded().size() <= max_word_size && text->is_known();
    }

    /// What str() makes of it.
    [[nodiscard]] Value str() const;
};

/// Each object that an expression may give. Empty only for an argument that was not passed.
using Objects = std::vector<Object>;

/// Past this many possibilities, the rest are one unknown object.
constexpr std::size_t max_possibilities = 64;

/// Adds possibilities, and says whether one was new.
bool merge(Objects& into, const Object& object);
bool merge(Objects& into, const Objects& objects);

inline Objects unknown() {
    return {Object{}};
}

/// An unknown object that remembers whether these came from the network.
Object blurred(const Objects& objects);

/// The objects as operands, where all that have no text or items are alike.
Objects as_data(const Objects& objects);

/// Names a stretch of code that runs from start to end or not at all; see Scopes.
using RegionId = std::size_t;

/// A list or dictionary. It is shared by all its names, and changed in place.
struct Container {
    struct Item {
        Objects value;
        bool is_optional = false;  ///< It may be absent, or there many times.
        Objects key;
    };

    std::vector<Item> items;
    bool is_ordered = true;
    RegionId region = 0;

    void add(Item item);

    /// Whether the items are exactly these, in this order.
    [[nodiscard]] bool is_exact() const;
};

struct File {
    std::size_t action = 0;  ///< The index of the write.
    RegionId region = 0;
    bool is_written = false;
};

/// Owns what objects point to, and bounds the time and memory of the whole analysis.
class Heap {
public:
    /// Counts work, in rough bytes. Throws parser::Failure when there has been too much.
    void spend(std::size_t amount);
    [[nodiscard]] std::size_t spent() const { return spent_; }

    /// Whether there is room left to compute a text of this size. When there is not, the text is just unknown.
    bool can_compute(std::size_t size);

    /// Equal texts share an address, so objects compare quickly.
    const Value* intern(Value text);
    Object make(Object::Kind kind, Value text);
    Object text(Value text) { return make(Object::Kind::text, std::move(text)); }
    Object some_number() { return make(Object::Kind::number, Value{Value::Mark::number}); }

    Object list(std::vector<Container::Item> items, RegionId region = 0);
    /// A list of any number of these.
    Object list_of(Objects elements) { return list({{std::move(elements), true}}); }
    File* file(File file) { return &files_.emplace_back(file); }

    /// What iterating over the objects gives.
    Objects elements(const Objects& iterables);

    /// Replaces the lists among the objects with one that has all their elements, in no order.
    void pool_lists(Objects& objects);

    /// The items that `*iterables` adds to a list.
    std::vector<Container::Item> spread(const Objects& iterables);

private:
    struct Hash {
        std::size_t operator()(const Value& value) const { return std::hash<std::string>{}(value.encoded()); }
    };

    std::unordered_set<Value, Hash> texts_;
    std::deque<Container> containers_;
    std::deque<File> files_;
    std::size_t spent_ = 0;
    std::size_t computed_ = 0;
};

}  // namespace stockade::rules::python
