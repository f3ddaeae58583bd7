#include "executor/proxy/furnishings.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "executor/proxy/allowlist.hpp"
#include "executor/proxy/connector.hpp"
#include "executor/spawn.hpp"

namespace stockade::executor::proxy {
namespace {

using Do = Step::Kind;

constexpr const char* folder = "/dev/stockade";
constexpr const char* bundle = "/dev/stockade/certificates.pem";

/// Below the ephemeral ports, and away from those that development servers like.
constexpr std::uint16_t usual_port = 28431;

/// The proxy's own port comes last.
Ports choose_ports(const Network& network) {
    Ports ports{.published = !network.published.empty()};
    for (const Target& target : Allowlist{network}.local_ports()) ports.listening.push_back(target.port);
    std::vector<std::uint16_t> taken = ports.listening;
    for (const PublishedPort& port : network.published) {
        if (port.host == 0 || port.sandbox == 0) throw base::Error{"port 0 cannot be published"};
        if (std::ranges::count(ports.listening, port.sandbox) > 0) {
            throw base::Error{fmt::format("cannot publish port {0} of the sandbox: the grant of localhost:{0} takes it",
                                          port.sandbox)};
        }
        taken.push_back(port.sandbox);
    }
    std::uint16_t own = usual_port;
    while (std::ranges::count(taken, own) > 0) ++own;
    ports.listening.push_back(own);
    return ports;
}

void add_proxy_variables(base::Environment& environment, std::uint16_t port) {
    // Not socks5h for all_proxy: some clients refuse to start if they lack an optional SOCKS module.
    for (const char* name : {"http_proxy", "https_proxy", "all_proxy", "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"}) {
        environment[name] = fmt::format("http://127.0.0.1:{}", port);
    }
    environment["no_proxy"] = environment["NO_PROXY"] = "localhost,127.0.0.1,::1,0.0.0.0";
    environment["NODE_USE_ENV_PROXY"] = "1";
}

void add_connector(Furnishings& furnishings, std::uint16_t port) {
    const std::optional<std::string> program = find_own_program();
    if (!program) return;
    const std::string path = fmt::format("{}{}", connector_prefix, port);
    furnishings.steps.push_back({Do::make_file, path});
    furnishings.steps.push_back({Do::bind_read, path, *program});
    furnishings.environment[connect_variable] = path;
}

void add_certificates(Furnishings& furnishings, const std::string& certificates) {
    furnishings.steps.push_back({Do::make_file, bundle, certificates});
    for (const char* name : {"SSL_CERT_FILE", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE", "DENO_CERT",
                             "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE"}) {
        furnishings.environment[name] = bundle;
    }
}

}  // namespace

Furnishings furnish(const Network& network, const std::string& certificates) {
    Furnishings furnishings{.ports = choose_ports(network), .steps = {{Do::make_directory, folder}}};
    const std::uint16_t port = furnishings.ports.listening.back();
    add_proxy_variables(furnishings.environment, port);
    add_connector(furnishings, port);
    if (!certificates.empty()) add_certificates(furnishings, certificates);
    return furnishings;
}

void Furnishings::add_to(Plan& plan) const {
    plan.ports = ports;
    std::erase_if(plan.environment, [&](std::string_view assignment) {
        return environment.contains(assignment.substr(0, assignment.find('=')));
    });
    for (const auto& [name, value] : environment) plan.environment.emplace_back(name).append("=").append(value);
    std::vector<Step>& layout = plan.layout.steps;
    layout.insert(std::ranges::find(layout, Do::seal, &Step::kind), steps.begin(), steps.end());
}

}  // namespace stockade::executor::proxy
