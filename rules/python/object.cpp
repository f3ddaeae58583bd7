#include "rules/python/object.hpp"

#include <algorithm>
#include <utility>

#include "parser/source.hpp"

namespace stockade::rules::python {
namespace {

using Kind = Object::Kind;

constexpr std::size_t max_work = 400 << 20;
constexpr std::size_t max_computed_text = 256 << 10;
constexpr std::size_t max_computed_in_all = 16 << 20;
constexpr std::size_t max_items = 256;

/// These outrank data when there are too many possibilities: an unknown callee has no effect, an unknown path has.
bool is_callable(const Object& object) {
    return object.kind == Kind::symbol || object.kind == Kind::unbound;
}

}  // namespace

Value Object::str() const {
    if (is_string() || kind == Kind::number) return *text;
    return Value{is_download() ? Value::Mark::download : Value::Mark::anything};
}

bool merge(Objects& into, const Object& object) {
    const bool fits = into.size() < max_possibilities * (is_callable(object) ? 2 : 1);
    if (std::find(into.begin(), into.end(), object) != into.end()) return false;
    if (!fits && object.kind != Kind::unknown && object.kind != Kind::download) return merge(into, blurred({object}));
    into.push_back(object);
    return true;
}

bool merge(Objects& into, const Objects& objects) {
    if (into.empty()) {
        into = objects;
        return !into.empty();
    }
    bool has_grown = false;
    for (const Object& object : objects) has_grown |= merge(into, object);
    return has_grown;
}

Object blurred(const Objects& objects) {
    const bool is_download = std::any_of(objects.begin(), objects.end(), [](auto& one) { return one.is_download(); });
    return {is_download ? Kind::download : Kind::unknown};
}

Objects as_data(const Objects& objects) {
    Objects data;
    for (const Object& object : objects) {
        const bool is_data = object.kind != Kind::method && (object.text != nullptr || object.container != nullptr);
        merge(data, is_data ? object : blurred({object}));
    }
    return data;
}

void Container::add(Item item) {
    if (items.size() < max_items) return items.push_back(std::move(item));
    merge(items.back().value, item.value);
    merge(items.back().key, item.key);
    items.back().is_optional = true;
    is_ordered = false;
}

bool Container::is_exact() const {
    return is_ordered && std::none_of(items.begin(), items.end(), [](const Item& item) { return item.is_optional; });
}

void Heap::spend(std::size_t amount) {
    spent_ += amount;
    if (spent_ > max_work) throw parser::Failure{parser::Failure::Kind::unparsed, "it is too involved to follow", {}};
}

bool Heap::can_compute(std::size_t size) {
    if (size > max_computed_text || computed_ + size > max_computed_in_all) return false;
    computed_ += size;
    return true;
}

const Value* Heap::intern(Value text) {
    spend(text.encoded().size());
    const auto [entry, is_new] = texts_.insert(std::move(text));
    if (is_new) spend(2 * sizeof(Value));
    return &*entry;
}

Object Heap::make(Kind kind, Value text) {
    const bool is_downloaded = text.has(Value::Mark::download);
    return {.kind = kind, .text = intern(std::move(text)), .has_downloaded_text = is_downloaded};
}

Object Heap::list(std::vector<Container::Item> items, RegionId region) {
    Container& container = containers_.emplace_back();
    container.region = region;
    spend(sizeof(Container));
    for (Container::Item& item : items) {
        spend(sizeof item + item.value.size() * sizeof(Object));
        container.add(std::move(item));
    }
    return {.kind = Kind::list, .container = &container};
}

Objects Heap::elements(const Objects& iterables) {
    Objects found;
    for (const Object& iterable : iterables) {
        if (iterable.kind != Kind::list && iterable.kind != Kind::dictionary) {
            merge(found, blurred({iterable}));
            continue;
        }
        for (const Container::Item& item : iterable.container->items) {
            const Objects& element = iterable.kind == Kind::list ? item.value : item.key;
            spend(element.size() * (found.size() + 1));
            merge(found, element);
        }
    }
    return found.empty() ? unknown() : found;
}

void Heap::pool_lists(Objects& objects) {
    const auto is_no_list = [](const Object& object) { return object.kind != Kind::list; };
    const auto lists = std::stable_partition(objects.begin(), objects.end(), is_no_list);
    if (objects.end() - lists < 2) return;
    *lists = list_of(elements({lists, objects.end()}));
    objects.erase(lists + 1, objects.end());
}

std::vector<Container::Item> Heap::spread(const Objects& iterables) {
    if (iterables.size() == 1 && iterables[0].kind == Kind::list && iterables[0].container->is_ordered) {
        for (const auto& item : iterables[0].container->items) spend(sizeof item + item.value.size() * sizeof(Object));
        return iterables[0].container->items;
    }
    return {{elements(iterables), true}};
}

}  // namespace stockade::rules::python
