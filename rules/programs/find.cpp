#include "base/text.hpp"
#include "rules/pattern.hpp"
#include "rules/programs/programs.hpp"

namespace stockade::rules {
namespace {

using Mark = Value::Mark;

/// Globs for the end of a path that has passed the tests so far. Empty if any path may have.
using Names = std::vector<Value>;

constexpr int max_parentheses = 32;
constexpr std::size_t max_names = 16;

constexpr std::string_view narrowing_tests =
    "-[acm]time|-[acm]min|-newer*|-[ac]newer|-used|-size|-perm|-user|-group|-uid|-gid|-links|-inum|-samefile|-regex|"
    "-iregex|-lname|-ilname|-ipath|-iwholename|-fstype|-context";

/// Walks find's expression, and judges each action for the paths that can reach it.
class Find {
public:
    explicit Find(const Run& run) : run_{run}, words_{run.arguments()} {}

    Value judge() {
        while (next_is("-[HLP]|-D|-O*|--")) {
            if (take() == "-D") take();
        }
        while (!words_.empty() && !next_is("-?*|(|!")) roots_.push_back(take());
        if (roots_.empty()) roots_.emplace_back(".");
        for (const Value& root : roots_) run_.analysis.fence.judge(Access::list, root, run_.process.cwd);

        Names names = alternatives({}, 0);
        while (!words_.empty()) {
            take();
            names = alternatives({}, 0);
        }
        if (!has_action_) print(names);
        return output_;
    }

private:
    Value take() {
        if (words_.empty()) return {};
        Value word = words_[0];
        words_ = words_.subspan(1);
        return word;
    }

    [[nodiscard]] bool next_is(std::string_view pattern) const {
        return !words_.empty() && matches_pattern(pattern, words_[0].known_prefix());
    }

    Names alternatives(const Names& outer, int depth) {
        Names all;
        bool is_any = false;
        for (bool more = true; more;) {
            Names names = outer;
            while (!words_.empty() && !next_is("-o|-or|,|)")) names = term(names, depth);
            is_any = is_any || names.empty();
            all.insert(all.end(), names.begin(), names.end());
            more = next_is("-o|-or|,");
            if (more) take();
        }
        return is_any || all.size() > max_names ? Names{} : all;
    }

    Names term(const Names& names, int depth) {
        if (depth > max_parentheses) throw TooComplex{};
        const Value word = take();
        if (word == "!" || word == "-not") {
            if (!words_.empty()) term(names, depth + 1);
            return names;
        }
        if (word == "(") {
            Names inner = alternatives(names, depth + 1);
            take();
            return inner;
        }
        return primary(word.encoded(), names);
    }

    Names primary(const std::string& name, const Names& names) {
        Names some{Value{Mark::name}};
        if (base::is_one_of(name, {"-name", "-iname", "-path", "-wholename"})) {
            const Value pattern = take();
            const bool is_name = name == "-name" || name == "-iname";
            if (!names.empty() && names != some) return names;
            if (pattern.has_gap() || !(is_name || pattern.display().starts_with("*/"))) return some;
            return {as_glob(pattern.display().substr(is_name ? 0 : 2)) + Value{Mark::matched}};
        }
        if (base::is_one_of(name, {"-type", "-xtype", "-maxdepth", "-mindepth", "-regextype"})) {
            take();
        } else if (act(name, names)) {
            has_action_ = true;
        } else if (name == "-files0-from") {
            run_.analysis.read(take(), run_.process.cwd);
            roots_ = {Value::unknown()};
        } else if (name == "-empty" || matches_pattern(narrowing_tests, name)) {
            if (name != "-empty") take();
            return names.empty() ? some : names;
        }
        return names;
    }

    /// Returns whether `name` is an action.
    bool act(const std::string& name, const Names& names) {
        const Directory& cwd = run_.process.cwd;
        if (name == "-print" || name == "-print0") {
            print(names);
        } else if (name == "-printf" || name == "-ls") {
            if (name == "-printf") take();
            output_ += Value::unknown();
        } else if (base::is_one_of(name, {"-fprint", "-fprint0", "-fprintf", "-fls"})) {
            run_.analysis.write(take(), cwd, Value::unknown());
            if (name == "-fprintf") take();
        } else if (name == "-delete") {
            for (const Value& path : paths(names)) run_.analysis.fence.judge(Access::remove_tree, path, cwd);
        } else if (base::is_one_of(name, {"-exec", "-execdir", "-ok", "-okdir"})) {
            execute(names, name.ends_with("dir"));
        } else {
            return false;
        }
        return true;
    }

    void execute(const Names& names, bool in_own_directory) {
        std::vector<Value> command;
        while (!words_.empty() && !(words_[0] == ";") &&
               !(words_[0] == "+" && !command.empty() && command.back() == "{}"))
            command.push_back(take());
        take();
        for (const Value& found : paths(names)) {
            Process child = run_.process.with({});
            const Value path = in_own_directory ? run_.analysis.enter(found, child.cwd).path : found;
            if (in_own_directory) child.cwd.path = Value{path.known_prefix()} + Value{Mark::subpath};
            for (const Value& word : command) child.argv.push_back(with_replacement(word, "{}", path));
            const Value printed = run_.start(child);
            if (!printed.empty()) output_ += printed.blurred();
        }
    }

    void print(const Names& names) {
        for (const Value& path : paths(names)) output_ += path + Value{"\n"};
    }

    [[nodiscard]] std::vector<Value> paths(const Names& names) const {
        run_.analysis.ledger.spend(roots_.size() * (1 + names.size()));
        std::vector<Value> found;
        for (const Value& root : roots_) {
            const Value below = root + Value{root.encoded().ends_with('/') ? "" : "/"} + Value{Mark::subpath};
            if (names.empty()) found.push_back(below);
            for (const Value& name : names) found.push_back(below + Value{"/"} + name);
        }
        return found;
    }

    const Run& run_;
    std::span<const Value> words_;
    std::vector<Value> roots_;
    Value output_;
    bool has_action_ = false;
};

}  // namespace

Value run_find(const Run& run) {
    return Find{run}.judge();
}

}  // namespace stockade::rules
