#include "rules/judge/network.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"
#include "rules/pattern.hpp"

namespace stockade::rules {
namespace {

int default_port(std::string_view scheme) {
    if (scheme == "https" || scheme == "wss") return 443;
    if (scheme == "http" || scheme == "ws") return 80;
    return base::is_one_of(scheme, {"ssh", "sftp", "scp", "git+ssh"}) ? 22 : 0;
}

bool is_loopback(std::string_view host) {
    const bool is_address = host.find_first_not_of("0123456789.") == std::string_view::npos;
    return matches_pattern("localhost|*.localhost|0.0.0.0", host) || host == "[::1]" ||
           (is_address && host.starts_with("127."));
}

bool grants(std::string_view entry, const Endpoint& endpoint) {
    const std::size_t colon = entry.rfind(':');
    if (colon != std::string_view::npos && base::is_number(entry.substr(colon + 1))) {
        if (entry.substr(colon + 1) != std::to_string(endpoint.port)) return false;
        entry = entry.substr(0, colon);
    }
    return entry.starts_with("*.") ? endpoint.host->ends_with(entry.substr(1)) : entry == *endpoint.host;
}

}  // namespace

Endpoint endpoint_of(const Value& address) {
    Endpoint endpoint;
    std::string_view text = address.encoded();
    if (const std::size_t mark = text.find("://"); mark != std::string_view::npos && text.find('/') > mark) {
        endpoint.port = default_port(base::to_lower(text.substr(0, mark)));
        text.remove_prefix(mark + 3);
    }
    text = text.substr(0, text.find_first_of("/?#"));
    text.remove_prefix(text.rfind('@') + 1);

    const std::size_t colon = text.find(':', text.starts_with('[') ? text.find(']') : 0);
    const std::string_view port = colon == std::string_view::npos ? "" : text.substr(colon + 1);
    if (base::is_number(port) && port.size() <= 5) {
        endpoint.port = std::stoi(std::string{port});
        endpoint.port_is_written = true;
    }
    std::string host = base::to_lower(text.substr(0, colon));
    if (host.ends_with('.')) host.pop_back();
    if (!host.empty() && host.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_[]:") == std::string::npos) {
        endpoint.host = std::move(host);
    }
    return endpoint;
}

void judge_connection(const Endpoint& endpoint, std::string_view who, const Policy& policy, Ledger& ledger) {
    ledger.record(Effect::Kind::connect, endpoint.host);
    if (!endpoint.host) {
        ledger.raise({"net.connect", fmt::format("{} reaches the network", who)});
        return;
    }
    const auto is_granted = [&endpoint](const auto& entry) { return grants(entry.value, endpoint); };
    const auto entry = std::find_if(policy.network.allow.begin(), policy.network.allow.end(), is_granted);
    if (entry != policy.network.allow.end()) return ledger.note_allowed_by(entry->origin);
    if (is_loopback(*endpoint.host)) return;
    const std::string target =
        endpoint.port_is_written ? fmt::format("{}:{}", *endpoint.host, endpoint.port) : *endpoint.host;
    ledger.raise({"net.connect", fmt::format("connects to {}", target), target, {{Grant::Kind::connect, target}}});
}

}  // namespace stockade::rules
