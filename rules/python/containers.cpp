#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "rules/python/library.hpp"
#include "rules/python/modules.hpp"

namespace stockade::rules::python {
namespace {

using Kind = Object::Kind;

/// The place that an index names among `size` items, which may be past the end.
std::optional<std::size_t> place_of(std::string_view index, std::size_t size) {
    int number = 0;
    const auto [end, error] = std::from_chars(index.data(), index.data() + index.size(), number);
    if (error != std::errc{} || end != index.data() + index.size()) return std::nullopt;
    return static_cast<std::size_t>(number >= 0 ? number : std::max(0L, static_cast<long>(size) + number));
}

/// The start and end of `a:b`, `a:` or `:b`.
std::optional<std::pair<std::size_t, std::size_t>> range_of(std::string_view bounds, std::size_t size) {
    const std::size_t colon = bounds.find(':');
    const std::string_view from = base::trim(bounds.substr(0, colon));
    const std::string_view to = base::trim(bounds.substr(colon + 1));
    const auto start = from.empty() ? 0 : place_of(from, size);
    const auto end = to.empty() ? size : place_of(to, size);
    if (!start || !end) return std::nullopt;
    return std::pair{std::min(*start, size), std::clamp(*end, std::min(*start, size), size)};
}

bool may_equal(const Objects& keys, const Object& key) {
    return !key.is_word() ||
           std::any_of(keys.begin(), keys.end(), [&](const Object& one) { return one == key || !one.is_word(); });
}

bool is_ascii(std::string_view text) {
    return std::all_of(text.begin(), text.end(), [](char c) { return c > 0 && (c & 0x80) == 0; });
}

}  // namespace

Objects Library::subscript(const Objects& objects, const Objects& keys) {
    Objects found;
    const Objects indices = as_data(keys);
    for (const Object& object : objects) {
        for (const Object& key : indices) merge(found, item(object, key));
    }
    return found.empty() ? unknown() : found;
}

Objects Library::item(const Object& object, const Object& key) {
    heap_.spend(object.container != nullptr ? sizeof(Object) + object.container->items.size() : sizeof(Object));
    if (object.kind == Kind::list) {
        const auto& items = object.container->items;
        const auto place = key.kind == Kind::number ? place_of(key.text->encoded(), items.size()) : std::nullopt;
        if (place && *place < items.size() && object.container->is_exact()) return items[*place].value;
        return heap_.elements({object});
    }
    if (object.kind == Kind::dictionary) {
        Objects found;
        for (const Container::Item& entry : object.container->items) {
            heap_.spend(entry.key.size());
            if (!may_equal(entry.key, key)) continue;
            heap_.spend(entry.value.size() * found.size());
            merge(found, entry.value);
        }
        return found;
    }
    if (object.kind == Kind::attributes || object.is_symbol("builtins")) {
        return attribute_by_name({symbol(object.text->encoded())}, {key});
    }
    if (object.is_symbol("os.environ")) return environment({key});
    if (object.is_symbol("sys.modules")) return {import(key.str())};
    if (object.kind == Kind::method && *object.member == "__dict__") return attribute_by_name(unknown(), {key});
    if (key.is_word() && key.text->encoded().starts_with("__")) check_names({key});
    return {blurred({object})};
}

Objects Library::environment(const Objects& keys) {
    return transform(Kind::text, keys, [&](const Value& key) {
        return key == "HOME" ? home_ : key == "PWD" ? Value{"."} : Value::unknown();
    });
}

Objects Library::slice(const Objects& objects, std::string_view bounds) {
    Objects found;
    for (const Object& object : objects) {
        Object part = blurred({object});
        if (object.kind == Kind::list) {
            const auto range = range_of(bounds, object.container->items.size());
            if (range && object.container->is_exact()) {
                const Container::Item* items = object.container->items.data();
                part = heap_.list({items + range->first, items + range->second}, scopes_.region());
            } else {
                part = heap_.list_of(heap_.elements({object}));
            }
        } else if (object.kind == Kind::text && heap_.can_compute(object.text->encoded().size()) &&
                   is_ascii(object.text->encoded())) {
            const std::string& text = object.text->encoded();
            if (const auto range = range_of(bounds, text.size())) {
                part = heap_.text(object.text->slice(range->first, range->second - range->first));
            } else if (bounds == "::-1") {
                part = heap_.text(Value{std::string{text.rbegin(), text.rend()}});
            }
        }
        merge(found, part);
    }
    return found;
}

void Library::set_item(const Objects& objects, const Objects& keys, const Objects& values) {
    for (const Object& object : objects) {
        if (object.kind == Kind::list || object.kind == Kind::dictionary) {
            heap_.spend(sizeof(Container::Item) + (keys.size() + values.size()) * sizeof(Object));
            object.container->is_ordered = false;
            object.container->add({values, true, keys});
        } else if (object.is_symbol("os.environ") && may_equal(keys, heap_.text(Value{"HOME"}))) {
            home_ = Value::unknown();
        }
    }
}

void Library::extend(Container& list, std::vector<Container::Item> items, bool is_certain) {
    for (Container::Item& item : items) {
        heap_.spend(sizeof item + item.value.size() * sizeof(Object));
        item.is_optional |= !is_certain || list.region != scopes_.region();
        list.add(std::move(item));
    }
}

Objects Library::call_list_method(Container& list, std::string_view name, const Arguments& arguments) {
    const Objects self{{.kind = Kind::list, .container = &list}};
    if (name == "copy") return {heap_.list(heap_.spread(self), scopes_.region())};
    if (name == "count" || name == "index") return {heap_.some_number()};
    const Objects last = arguments.positional.empty() ? unknown() : arguments.positional.back();
    if (name == "append" || name == "add") {
        extend(list, {{last}}, true);
    } else if (name == "extend" || name == "update") {
        extend(list, heap_.spread(last), true);
    } else {
        list.is_ordered = false;
        if (name == "insert" || name == "__setitem__") extend(list, {{last}}, false);
        if (name == "pop") return heap_.elements(self);
    }
    return {};
}

Objects Library::call_dictionary_method(const Object& dictionary, std::string_view name, const Arguments& arguments) {
    if (name == "copy") return {dictionary};
    if (name == "keys") return {heap_.list_of(heap_.elements({dictionary}))};
    if (name == "values") return {heap_.list_of(subscript({dictionary}, unknown()))};
    if (name == "items") {
        const Object pair = heap_.list({{heap_.elements({dictionary})}, {subscript({dictionary}, unknown())}});
        return {heap_.list_of({pair})};
    }
    if (!is_among(name, "get pop setdefault")) {
        set_item({dictionary}, unknown(), unknown());
        return {};
    }
    Objects found = subscript({dictionary}, arguments.at(0));
    merge(found, arguments.at(1));
    if (name == "setdefault") set_item({dictionary}, arguments.at(0), found);
    return found;
}

Objects Library::compute_list(const Api& api, const Arguments& arguments) {
    const Objects first = arguments.get(api.first);
    switch (api.behaviour) {
        case Behaviour::numbers: return {heap_.list_of({heap_.some_number()})};
        case Behaviour::copy_list:
            return {heap_.list(first.empty() ? std::vector<Container::Item>{} : heap_.spread(first), scopes_.region())};
        case Behaviour::any_order: return {first.empty() ? heap_.list({}) : heap_.list_of(heap_.elements(first))};
        case Behaviour::any_element: return arguments.positional.size() == 1 ? heap_.elements(first) : Objects{};
        case Behaviour::enumerate:
            return {heap_.list_of({heap_.list({{{heap_.some_number()}}, {heap_.elements(first)}})})};
        default: {
            if (arguments.has_unknown_positional) return {};
            std::vector<Container::Item> row;
            for (const Objects& column : arguments.positional) row.push_back({heap_.elements(column)});
            return {heap_.list_of({heap_.list(std::move(row))})};
        }
    }
}

}  // namespace stockade::rules::python
