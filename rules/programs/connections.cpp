#include "rules/programs/connections.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "rules/judge/network.hpp"
#include "rules/tools/registries.hpp"
#include "rules/tools/ssh_config.hpp"

namespace stockade::rules {
namespace {

constexpr std::size_t work_per_file = 16;

void judge(const Run& run, const Endpoint& endpoint) {
    judge_connection(endpoint, run.invocation.title(), run.analysis.policy, run.analysis.ledger);
}

void set_port(Endpoint& endpoint, std::string_view port) {
    endpoint.port = endpoint_of(Value::from_encoded(fmt::format("host:{}", port))).port;
    endpoint.port_is_written = endpoint.port != 0;
}

/// For `rsync -e "ssh -p 2222"`.
void follow_port_flag(Endpoint& endpoint, const Value& command) {
    const std::vector<std::string_view> words = base::split(command.encoded(), " \t");
    for (std::size_t i = 0; i < words.size(); ++i) {
        if (!words[i].starts_with("-p")) continue;
        set_port(endpoint, words[i] == "-p" && i + 1 < words.size() ? words[i + 1] : words[i].substr(2));
    }
}

void follow_ssh_config(Endpoint& endpoint, const std::string& alias, const base::Host& host) {
    const SshConfig config{host};
    const std::optional<std::string> name = config.value_for(alias, "hostname");
    if (name) {
        endpoint.host = endpoint_of(with_replacement(Value{*name}, "%h", Value{alias})).host;
        endpoint.is_configured = true;
    }
    const std::optional<std::string> port = config.value_for(alias, "port");
    if (port && !endpoint.port_is_written && endpoint.port != 0) set_port(endpoint, *port);
}

/// The server that a forge's client is pointed at.
Value forge_of(const Run& run, std::string_view variable, std::string_view usual) {
    if (const Value* named = run.invocation.value_of("--hostname")) return *named;
    return Value::from_encoded(surroundings_of(run).variable(variable).value_or(std::string{usual}));
}

void judge_https(const Run& run, const Value& host) {
    judge_address(run, base::contains(host.encoded(), "://") ? host : Value{"https://"} + host);
}

/// Returns whether the program is the client of a forge or a cloud.
bool judge_service(const Run& run) {
    const std::string& program = run.invocation.program;
    if (program == "gh") {
        const Value server = forge_of(run, "GH_HOST", "github.com");
        if (server == "github.com") judge_https(run, Value{"api.github.com"});
        judge_https(run, server);
    } else if (program == "glab") {
        judge_https(run, forge_of(run, "GITLAB_HOST", "gitlab.com"));
    } else if (program == "aws") {
        const Value* named = run.invocation.value_of("--endpoint-url");
        named != nullptr ? judge_https(run, *named) : judge(run, {.host = "*.amazonaws.com", .port = 443});
    } else if (base::is_one_of(program, {"gcloud", "gsutil", "bq"})) {
        judge(run, {.host = "*.googleapis.com", .port = 443});
    } else if (program == "az") {
        for (const char* host : {"management.azure.com", "login.microsoftonline.com"}) judge_https(run, Value{host});
    } else {
        return false;
    }
    return true;
}

}  // namespace

Surroundings surroundings_of(const Run& run) {
    Analysis& analysis = run.analysis;
    Surroundings around{analysis.context};
    const Value cwd = working_directory(run).path;
    around.cwd = cwd.is_known() ? cwd.encoded() : "";
    around.read = [&analysis, on_disk = around.read](const std::string& path) {
        const Location location = analysis.files.locate(Value::from_encoded(path), Value::unknown());
        const auto versions = analysis.files.contents(location, Surroundings::max_file_size);
        analysis.ledger.spend(versions.empty() ? 1 : work_per_file + versions[0].text.encoded().size() / 64);
        if (!versions.empty()) return std::optional{versions[0].text.encoded()};
        // The user's own files count even if they are under a /tmp that the sandbox replaces.
        return location.is_exact() && analysis.fence.is_temporary(location) ? on_disk(path) : std::nullopt;
    };
    around.variable = [&run, callers = around.variable](std::string_view name) -> std::optional<std::string> {
        if (run.process.variables.find(name) != nullptr) return run.process.variables.value(name).encoded();
        const base::Environment& set = run.analysis.policy.env.set;
        const auto found = set.find(name);
        return found != set.end() ? found->second : callers(name);
    };
    return around;
}

void judge_address(const Run& run, const Value& address, Named named) {
    const Invocation& invocation = run.invocation;
    const bool means_http =
        base::is_one_of(invocation.program, {"curl", "wget"}) && !base::contains(address.encoded(), "://");
    Endpoint endpoint = endpoint_of(means_http ? Value{"http://"} + address : address);
    endpoint.is_configured = named == Named::in_settings;
    if (endpoint.uses_ssh && endpoint.host) {
        run.analysis.ledger.spend(work_per_file);
        if (const Value* shell = invocation.value_of("--rsh")) follow_port_flag(endpoint, *shell);
        follow_ssh_config(endpoint, std::string{*endpoint.host}, run.analysis.context.host);
    }
    judge(run, endpoint);
}

void judge_usual_hosts(const Run& run) {
    if (run.invocation.program == "git") return judge_implied_git_remotes(run);
    if (judge_service(run)) return;
    std::vector<std::string> arguments;
    for (const Value& argument : run.arguments()) arguments.push_back(argument.encoded());
    const std::string& name = run.invocation.spec->words[0];
    const auto urls = registries_of(name.substr(0, name.find('|')), arguments, surroundings_of(run));
    if (!urls) return judge(run, {});
    for (const std::string& url : *urls) judge_address(run, Value::from_encoded(url), Named::in_settings);
}

}  // namespace stockade::rules
