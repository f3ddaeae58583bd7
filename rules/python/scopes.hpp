#pragma once

#include <cstddef>
#include <deque>
#include <limits>
#include <map>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "rules/python/object.hpp"

namespace stockade::rules::python {

/// Counts assignments, to tell what came first.
using Moment = std::size_t;
constexpr Moment never = std::numeric_limits<Moment>::max();

struct Scope;

struct Variable {
    Objects objects{Object{Object::Kind::unbound}};
    const Scope* owner = nullptr;
    Moment bound_since = never;  ///< For a global: from when on it is sure to hide the builtin of its name.
};

struct Scope {
    enum class Kind { module, function, class_body, comprehension };

    Kind kind = Kind::module;
    Scope* parent = nullptr;
    std::unordered_map<std::string_view, Variable*> variables;  ///< With those declared global or nonlocal.
};

/// The variables, and what each may hold at this point of the code.
///
/// An assignment replaces what was there. Code that may be skipped, left early or repeated is a *region*: at its end,
/// a variable may hold what it held before or anything that it was given inside.
class Scopes {
public:
    using Changes = std::map<Variable*, Objects>;

    explicit Scopes(Heap& heap);

    Scope& module() { return scopes_.front(); }
    Scope& open(Scope::Kind kind, Scope& parent);

    /// The variable that an assignment in `scope` binds. `name` must outlive this.
    Variable& variable(Scope& scope, std::string_view name);
    void declare_global(Scope& scope, std::string_view name);
    void declare_nonlocal(Scope& scope, std::string_view name);

    /// What a name may hold. That includes Kind::unbound if it may be left to the builtins.
    [[nodiscard]] Objects look_up(const Scope& scope, std::string_view name) const;

    void assign(Variable& variable, Objects objects);
    /// An assignment that may not happen.
    void add(Variable& variable, const Objects& objects);

    void enter_region();
    /// Returns the variables that it assigned, with all that they may now hold.
    Changes leave_region();
    [[nodiscard]] RegionId region() const { return regions_.back().id; }

    [[nodiscard]] Moment now() const { return clock_; }
    /// Once the module's region is left: the code that follows may run at any time from `moment` on.
    void run_from(Moment moment) { earliest_ = moment; }

private:
    struct Region {
        RegionId id;
        Changes changes;
    };

    Heap& heap_;
    std::deque<Scope> scopes_;
    std::deque<Variable> variables_;
    std::vector<Region> regions_;
    RegionId last_region_ = 0;
    Moment clock_ = 0;
    Moment earliest_ = 0;
};

}  // namespace stockade::rules::python
