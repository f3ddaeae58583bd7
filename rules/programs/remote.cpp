// ssh, and the programs that copy files through it.

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "rules/pattern.hpp"
#include "rules/programs/programs.hpp"

namespace stockade::rules {
namespace {

/// The value of `-o Name=value` or `-o "Name value"`, for a name in lower case. As in ssh, the first counts.
std::optional<Value> ssh_option(const Invocation& invocation, std::string_view name) {
    for (const Invocation::Flag& flag : invocation.flags) {
        if (!flag.is("-o") || !flag.value) continue;
        const std::string_view text = flag.value->encoded();
        const std::size_t start = std::min(text.find_first_not_of(" \t"), text.size());
        const std::size_t end = std::min(text.find_first_of("= \t", start), text.size());
        if (base::to_lower(text.substr(start, end - start)) == name)
            return flag.value->slice(std::min(text.find_first_not_of("= \t", end), text.size()));
    }
    return std::nullopt;
}

/// The local commands and the other hosts that ssh's options name.
std::vector<Argument> ssh_effects(const Invocation& invocation) {
    std::vector<Argument> arguments;
    for (const std::string_view name : {"proxycommand", "localcommand", "knownhostscommand"}) {
        if (const auto code = ssh_option(invocation, name); code && !(*code == "none"))
            arguments.push_back({Role::shell, *code});
    }
    if (const auto host = ssh_option(invocation, "hostname")) arguments.push_back({Role::url, Value{"ssh://"} + *host});
    const Value* flag = invocation.value_of("-J");
    const Value jumps = flag != nullptr ? *flag : ssh_option(invocation, "proxyjump").value_or(Value{});
    for (const std::string_view host : base::split(jumps.encoded(), ",")) {
        if (host != "none") arguments.push_back({Role::url, Value::from_encoded("ssh://" + std::string{host})});
    }
    return arguments;
}

Value with_port(const Value& address, const Value* port) {
    return port != nullptr ? address + Value{":"} + *port : address;
}

/// Whether code for the other machine is nothing but commands that look. Its files are not ours to judge.
bool only_looks(const Value& code) {
    const std::optional<std::string> text = code.text();
    if (!text || text->find_first_of("$`<>(){}\\") != std::string::npos) return false;
    const std::vector<std::string_view> commands = base::split(*text, "|&;\n");
    return std::all_of(commands.begin(), commands.end(), [](std::string_view command) {
        const std::vector<std::string_view> words = base::split(command, " \t");
        return words.empty() || (words.size() == 1 && base::is_one_of(words[0], {"date", "hostname"})) ||
               base::is_one_of(words[0], {"cat",  "cd",   "df",    "du",     "echo", "exit",  "free", "grep",
                                          "head", "id",   "ls",    "nproc",  "ps",   "pwd",   "stat", "tail",
                                          "test", "true", "uname", "uptime", "wc",   "which", "who",  "whoami"});
    });
}

void raise_remote_change(const Run& run, std::string_view what) {
    run.analysis.ledger.raise(
        {"net.remote-change", fmt::format("{} {} on another machine", run.invocation.program, what)});
}

/// Judges one source of rsync or scp.
void add_transfer(const Run& run, const Value& source, const Value& target, std::vector<Argument>& arguments) {
    const Invocation& invocation = run.invocation;
    const bool is_fetched = remote_host(source).has_value();
    const bool deletes = std::any_of(invocation.flags.begin(), invocation.flags.end(), [](const auto& flag) {
        return flag.name.starts_with("--del") && !flag.is("--delay-updates");
    });
    if (!is_fetched) arguments.push_back({Role::read, source});
    if (invocation.has("--remove-source-files")) {
        is_fetched ? raise_remote_change(run, "deletes files") : arguments.push_back({Role::remove_tree, source});
    }
    if (remote_host(target)) {
        if (deletes) raise_remote_change(run, "deletes files");
        return;
    }

    const Value path = is_fetched ? source.slice(source.encoded().find(':') + 1) : source;
    const Files& files = run.analysis.files;
    const bool is_content = path.empty() || matches_pattern("*/|*/.|.|..|*/..", path.encoded());
    const bool is_tree = invocation.has("-r") || invocation.has("--archive");
    const bool goes_inside = is_tree || target.encoded().ends_with('/') || invocation.operands.size() > 2 ||
                             files.is_directory(files.locate(target, run.process.cwd.path));
    const Value copy = goes_inside && !is_content ? target + Value{"/"} + file_name_of(path) : target;
    // First, so that a directory does not count as new for having been copied to.
    if (deletes) run.analysis.fence.judge(Access::remove_tree, copy, run.process.cwd);
    arguments.push_back({is_tree || is_content ? Role::write_tree : Role::write, copy});
    // A single file takes the target's name even with -r.
    if (is_tree && copy != target) arguments.push_back({Role::touch, target});
}

}  // namespace

std::optional<Value> remote_host(const Value& path) {
    const std::string& text = path.encoded();
    const std::size_t bracket = text.find("]:");
    const std::size_t colon = bracket < text.find('/') ? bracket + 1 : text.find(':');
    if (colon == std::string::npos || colon == 0 || text.find('/') < colon) return std::nullopt;
    if (text.compare(colon, 3, "://") == 0 && matches_pattern("rsync|scp|sftp|ssh", text.substr(0, colon))) return path;
    if (text.compare(colon, 2, "::") == 0) return path.slice(0, colon) + Value{":873"};
    return Value{"ssh://"} + path.slice(0, colon);
}

Value run_ssh(const Run& run) {
    Invocation invocation = run.invocation;
    if (invocation.operands.empty()) return run_described(run, ssh_effects(invocation));
    // Flags may follow the host too.
    const Value host = invocation.operands[0].value;
    const Invocation rest = parse_invocation(invocation.program, invocation.operand_values(1));
    invocation.flags.insert(invocation.flags.end(), rest.flags.begin(), rest.flags.end());

    const bool is_sftp = invocation.program == "sftp";
    std::vector<Argument> arguments = ssh_effects(invocation);
    const Value address = remote_host(host).value_or(Value{"ssh://"} + host);
    if (!invocation.has("-G"))
        arguments.push_back({Role::url, with_port(address, invocation.value_of(is_sftp ? "-P" : "-p"))});

    Value code = ssh_option(invocation, "remotecommand").value_or(joined(rest.operand_values()));
    if (is_sftp) {
        code = invocation.has("-b") ? Value::unknown() : Value{};
        for (const Value& local : rest.operand_values()) arguments.push_back({Role::write, local});
    }
    if (code.empty() && run.process.input && !invocation.has("-N")) code = *run.process.input;
    if (!only_looks(code)) raise_remote_change(run, "runs a command that may change things");
    return run_described({run.analysis, run.process, invocation}, arguments);
}

Value run_remote_copy(const Run& run) {
    const Invocation& invocation = run.invocation;
    const bool is_scp = invocation.program == "scp";
    std::vector<Argument> arguments = is_scp ? ssh_effects(invocation) : std::vector<Argument>{};
    const std::vector<Value> paths = invocation.operand_values();
    const bool only_lists = paths.size() < 2 || invocation.has("--dry-run") || invocation.has("--list-only");
    for (const Value& path : paths) {
        if (const std::optional<Value> host = remote_host(path)) {
            arguments.push_back({Role::url, with_port(*host, is_scp ? invocation.value_of("-P") : nullptr)});
        } else if (only_lists) {
            arguments.push_back({Role::list, path});
        }
        if (!only_lists && &path != &paths.back()) add_transfer(run, path, paths.back(), arguments);
    }
    if (const Value* program = invocation.value_of("--rsync-path"); program != nullptr && !(*program == "rsync"))
        raise_remote_change(run, "runs a command that may change things");
    return run_described(run, arguments);
}

}  // namespace stockade::rules
