#pragma once

#include <algorithm>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace stockade::rules::shell {

/// A sorted map whose copies share their content until one is changed. The evaluator copies its state at each branch.
template <typename T>
class SharedMap {
public:
    struct Entry {
        std::string name;
        std::shared_ptr<const T> value;

        bool operator==(const Entry& other) const {
            // A value is only ever shared under one name.
            return value == other.value || (name == other.name && *value == *other.value);
        }
    };

    [[nodiscard]] std::span<const Entry> entries() const {
        return entries_ ? std::span<const Entry>{*entries_} : std::span<const Entry>{};
    }

    [[nodiscard]] const T* find(std::string_view name) const {
        const std::size_t at = position(name);
        return holds(at, name) ? entries()[at].value.get() : nullptr;
    }

    void set(std::string_view name, T value) {
        const std::size_t at = position(name);
        auto shared = std::make_shared<const T>(std::move(value));
        if (holds(at, name)) {
            own()[at].value = std::move(shared);
        } else {
            std::vector<Entry>& all = own();
            all.insert(all.begin() + static_cast<std::ptrdiff_t>(at), Entry{std::string{name}, std::move(shared)});
        }
    }

    template <typename Predicate>
    void erase_if(Predicate unwanted) {
        if (std::any_of(entries().begin(), entries().end(), unwanted)) std::erase_if(own(), unwanted);
    }

    void erase(std::string_view name) {
        erase_if([name](const Entry& entry) { return entry.name == name; });
    }

    /// Makes each entry that differs from `other`'s into `join(ours, theirs)`, where null stands for a missing one.
    template <typename Join>
    void merge(const SharedMap& other, Join join) {
        if (entries_ == other.entries_) return;
        auto merged = std::make_shared<std::vector<Entry>>();
        std::span<const Entry> ours = entries();
        std::span<const Entry> theirs = other.entries();
        merged->reserve(std::max(ours.size(), theirs.size()));
        while (!ours.empty() || !theirs.empty()) {
            const int order = ours.empty() ? 1 : theirs.empty() ? -1 : ours[0].name.compare(theirs[0].name);
            const T* left = order <= 0 ? ours[0].value.get() : nullptr;
            const T* right = order >= 0 ? theirs[0].value.get() : nullptr;
            Entry& entry = merged->emplace_back(order <= 0 ? ours[0] : theirs[0]);
            if (order != 0 || ours[0] != theirs[0]) entry.value = std::make_shared<const T>(join(left, right));
            ours = ours.subspan(order <= 0 ? 1 : 0);
            theirs = theirs.subspan(order >= 0 ? 1 : 0);
        }
        entries_ = std::move(merged);
    }

    bool operator==(const SharedMap& other) const {
        return entries_ == other.entries_ ||
               std::equal(entries().begin(), entries().end(), other.entries().begin(), other.entries().end());
    }

private:
    [[nodiscard]] std::size_t position(std::string_view name) const {
        const auto all = entries();
        const auto is_before = [name](const Entry& entry) { return entry.name < name; };
        return static_cast<std::size_t>(std::partition_point(all.begin(), all.end(), is_before) - all.begin());
    }

    [[nodiscard]] bool holds(std::size_t at, std::string_view name) const {
        return at < entries().size() && entries()[at].name == name;
    }

    std::vector<Entry>& own() {
        if (entries_.use_count() != 1)
            entries_ = std::make_shared<std::vector<Entry>>(entries().begin(), entries().end());
        return *entries_;
    }

    std::shared_ptr<std::vector<Entry>> entries_;
};

}  // namespace stockade::rules::shell
