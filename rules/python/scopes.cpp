#include "rules/python/scopes.hpp"

#include <algorithm>
#include <utility>

namespace stockade::rules::python {
namespace {

constexpr Object unbound{Object::Kind::unbound};
constexpr RegionId module_region = 1;

}  // namespace

Scopes::Scopes(Heap& heap) : heap_{heap}, scopes_(1) {}

Scope& Scopes::open(Scope::Kind kind, Scope& parent) {
    heap_.spend(2 * sizeof(Scope));
    Scope* visible = &parent;
    while (visible->kind == Scope::Kind::class_body) visible = visible->parent;
    return scopes_.emplace_back(Scope{kind, visible, {}});
}

Variable& Scopes::variable(Scope& scope, std::string_view name) {
    Variable*& found = scope.variables[name];
    if (found == nullptr) {
        heap_.spend(4 * sizeof(Variable));
        found = &variables_.emplace_back();
        found->owner = &scope;
    }
    return *found;
}

void Scopes::declare_global(Scope& scope, std::string_view name) {
    scope.variables[name] = &variable(module(), name);
}

void Scopes::declare_nonlocal(Scope& scope, std::string_view name) {
    for (Scope* outer = scope.parent; outer != nullptr; outer = outer->parent) {
        if (const auto found = outer->variables.find(name); found != outer->variables.end()) {
            if (outer->kind == Scope::Kind::function) scope.variables[name] = found->second;
            return;
        }
    }
}

Objects Scopes::look_up(const Scope& scope, std::string_view name) const {
    Objects found;
    for (const Scope* outer = &scope; outer != nullptr; outer = outer->parent) {
        const auto entry = outer->variables.find(name);
        if (entry == outer->variables.end()) continue;
        const Variable& variable = *entry->second;
        merge(found, variable.objects);
        if (std::erase(found, unbound) == 0 || variable.bound_since <= earliest_) return found;
        if (variable.owner->kind == Scope::Kind::module) break;
        if (variable.owner->kind != Scope::Kind::class_body) return found.empty() ? unknown() : found;
        // What a class body assigns but has not yet is a global, whatever function is around it.
        outer = &scopes_.front();
        merge(found, look_up(*outer, name));
        return found;
    }
    found.push_back(unbound);
    return found;
}

void Scopes::assign(Variable& variable, Objects objects) {
    ++clock_;
    Objects& seen = regions_.back().changes.try_emplace(&variable, variable.objects).first->second;
    heap_.spend(seen.size() * objects.size() + objects.size() * sizeof(Object));
    merge(seen, objects);
    if (std::find(objects.begin(), objects.end(), unbound) != objects.end()) {
        variable.bound_since = never;
    } else if (region() == module_region && variable.owner == &module()) {
        variable.bound_since = std::min(variable.bound_since, clock_);
    }
    variable.objects = std::move(objects);
}

void Scopes::add(Variable& variable, const Objects& objects) {
    const Moment bound_since = variable.bound_since;
    Objects all = variable.objects;
    merge(all, objects);
    assign(variable, std::move(all));
    if (std::find(objects.begin(), objects.end(), unbound) == objects.end()) variable.bound_since = bound_since;
}

void Scopes::enter_region() {
    regions_.push_back({++last_region_, {}});
}

Scopes::Changes Scopes::leave_region() {
    Changes changes = std::move(regions_.back().changes);
    regions_.pop_back();
    for (const auto& [variable, objects] : changes) {
        heap_.spend(objects.size() * (objects.size() + sizeof(Object)));
        variable->objects = objects;
        if (!regions_.empty()) merge(regions_.back().changes[variable], objects);
    }
    return changes;
}

}  // namespace stockade::rules::python
