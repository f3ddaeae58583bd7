#include "base/text.hpp"
#include "rules/pattern.hpp"
#include "rules/programs/programs.hpp"

namespace stockade::rules {
namespace {

// Each member keeps a copy of the directory that the -C flags before it add up to.
constexpr std::size_t max_directory_size = 1024;

/// Spells `tar czf a.tgz src` as `tar -c -z -f a.tgz src`.
std::vector<Value> with_dashes(std::span<const Value> words) {
    if (words.empty() || !words[0].is_known() || words[0].encoded().starts_with('-'))
        return {words.begin(), words.end()};
    std::vector<Value> result;
    const std::string& letters = words[0].encoded();
    words = words.subspan(1);
    for (const char letter : letters) {
        result.emplace_back(std::string{'-', letter});
        if (words.empty() || std::string_view{"bCfFgHIKLNTVX"}.find(letter) == std::string_view::npos) continue;
        result.push_back(words[0]);
        words = words.subspan(1);
    }
    result.insert(result.end(), words.begin(), words.end());
    return result;
}

Value below(const Value& directory, const Value& path) {
    return directory == "." || path.encoded().starts_with('/') ? path : directory + Value{"/"} + path;
}

struct Members {
    std::vector<Value> paths;
    std::vector<Value> directories;  ///< Those that members are taken from or put in.
};

/// Each -C holds for the operands after it.
Members members_of(const Invocation& invocation, std::span<const Value> words) {
    std::vector<Value> changes;
    for (const Invocation::Flag& flag : invocation.flags) {
        if (flag.is("-C") && flag.value) changes.push_back(*flag.value);
    }
    Members members;
    Value directory{"."};
    std::size_t changed = 0;
    for (std::size_t i = 0; i < words.size(); ++i) {
        const std::size_t found = members.paths.size();
        const std::string& flag = words[i].encoded();
        const bool is_change = changed < changes.size() && matches_pattern("-C*|-[!-]*C*|--dir*", flag);
        if (is_change) {
            if (flag.ends_with('C') || (flag.starts_with("--") && !base::contains(flag, "="))) ++i;
            directory = below(directory, changes[changed++]);
            if (directory.encoded().size() > max_directory_size) throw TooComplex{};
        } else if (found < invocation.operands.size() && words[i] == invocation.operands[found].value) {
            members.paths.push_back(below(directory, words[i]));
            if (members.directories.empty() || members.directories.back() != directory)
                members.directories.push_back(directory);
        }
    }
    for (const Value& operand : invocation.operand_values(members.paths.size()))
        members.paths.push_back(below(directory, operand));
    if (members.directories.empty() || changed > 0) members.directories.push_back(directory);
    return members;
}

void add_archive(const Invocation& invocation, std::vector<Argument>& arguments) {
    const Value* archive = invocation.value_of("-f");
    if (archive == nullptr) return;
    if (const std::optional<Value> host = remote_host(*archive); host && !invocation.has("--force-local")) {
        arguments.push_back({Role::url, *host});
    } else if (invocation.has("-c")) {
        arguments.push_back({Role::write, *archive});
    } else {
        const bool is_changed = invocation.has("-r") || invocation.has("-A") || invocation.has("--delete");
        arguments.push_back({is_changed ? Role::edit : Role::read, *archive});
    }
}

}  // namespace

Value run_tar(const Run& run) {
    const std::vector<Value> words = with_dashes(run.arguments());
    const Invocation invocation = parse_invocation(run.invocation.program, words);
    const Members members = members_of(invocation, words);
    std::vector<Argument> arguments;
    add_archive(invocation, arguments);

    if (invocation.has("-x") && !invocation.has("-O")) {
        for (const Value& directory : members.directories) {
            arguments.push_back({Role::write_tree, directory});
            if (invocation.has("--recursive-unlink")) arguments.push_back({Role::remove_tree, directory});
        }
        if (invocation.has("-P")) arguments.push_back({Role::write_tree, Value{"/"}});
        for (const Value& path : members.paths) arguments.push_back({Role::touch, path});
    } else if (!invocation.has("-x") && !invocation.has("-t")) {
        std::vector<Value> paths = members.paths;
        if (invocation.has("-T")) paths.push_back(Value::unknown());
        for (const Value& path : paths) {
            arguments.push_back({Role::read, path});
            if (invocation.has("--remove-files")) arguments.push_back({Role::remove_tree, path});
        }
    }
    for (const Invocation::Flag& flag : invocation.flags) {
        if (flag.is("--checkpoint-action") && flag.value && flag.value->encoded().starts_with("exec="))
            arguments.push_back({Role::shell, flag.value->slice(5)});
    }
    return run_described({run.analysis, run.process, invocation}, arguments);
}

Value run_zip(const Run& run) {
    // All words after -x or -i are patterns, up to the next flag.
    std::vector<Value> words;
    bool in_patterns = false;
    for (const Value& word : run.arguments()) {
        if (word.encoded().starts_with('-') || word == "@")
            in_patterns = base::is_one_of(word.encoded(), {"-x", "-i", "--exclude", "--include"});
        if (!in_patterns) words.push_back(word);
    }
    return run_described({run.analysis, run.process, parse_invocation(run.invocation.program, words)});
}

/// Adds that unzip and 7z unpack into the working directory unless a flag names another.
Value run_unpacker(const Run& run) {
    const Invocation& invocation = run.invocation;
    const bool unpacks_here =
        !invocation.operands.empty() &&
        (invocation.program == "unzip"
             ? !invocation.has("-l") && !invocation.has("-d")
             : matches_pattern("x|e", invocation.operands[0].value.encoded()) && !invocation.has("-o"));
    const Argument here{Role::write_tree, Value{"."}};
    return run_described(run, {&here, unpacks_here ? 1U : 0U});
}

}  // namespace stockade::rules
