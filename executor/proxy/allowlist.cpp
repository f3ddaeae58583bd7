#include "executor/proxy/allowlist.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/error.hpp"
#include "base/text.hpp"

namespace stockade::executor::proxy {

HostPattern HostPattern::parse(std::string_view entry) {
    const bool subdomains = entry.starts_with("*.");
    std::optional<Target> target = parse_target(entry.substr(subdomains ? 2 : 0));
    if (!target || (subdomains && target->address())) {
        throw base::Error{fmt::format("cannot grant '{}': it is not HOST or HOST:PORT", base::printable(entry))};
    }
    return {std::move(*target), subdomains};
}

bool HostPattern::matches(const Target& candidate) const {
    if (target.port != 0 && target.port != candidate.port) return false;
    if (subdomains) return candidate.host.ends_with('.' + target.host);
    return candidate.host == target.host || (target.host == "localhost" && candidate.is_localhost());
}

Allowlist::Allowlist(const Network& network) {
    for (const std::string& entry : network.allow) patterns_.push_back(HostPattern::parse(entry));
    for (const auto& [name, text] : network.resolve) {
        const std::optional<std::string> host = canonical_host(name);
        const std::optional<Address> address = Address::parse(text);
        if (!host || !address) {
            throw base::Error{fmt::format("cannot pin '{}' to '{}': that takes a name and an IP address",
                                          base::printable(name), base::printable(text))};
        }
        pins_[*host] = *address;
    }
}

bool Allowlist::grants(const Target& target) const {
    return std::ranges::any_of(patterns_, [&](const HostPattern& pattern) { return pattern.matches(target); });
}

std::vector<Address> Allowlist::fixed_addresses(const Target& target) const {
    if (const std::optional<Address> address = target.address()) return {*address};
    if (const auto pin = pins_.find(target.host); pin != pins_.end()) return {pin->second};
    if (target.is_localhost()) return loopback_addresses();
    return {};
}

bool Allowlist::accepts(const Address& address, std::uint16_t port, std::span<const Address> own) const {
    // The grant of localhost:PORT is not one of its address, for whatever name leads there.
    return is_public(address, own) || std::ranges::any_of(patterns_, [&](const HostPattern& pattern) {
               return pattern.target.address() == address && pattern.matches({address.text(), port});
           });
}

bool Allowlist::accepts_server_name(const Target& target, std::string_view name) const {
    if (name.empty()) return target.address().has_value();  // TLS has no way to name an address.
    const std::optional<std::string> host = canonical_host(name);
    return host && (*host == target.host || (target.address() && grants({*host, target.port})));
}

std::vector<Target> Allowlist::local_ports() const {
    std::vector<Target> ports;
    for (const auto& [target, subdomains] : patterns_) {
        if (subdomains || !target.is_localhost() || target.port == 0) continue;
        if (std::ranges::find(ports, target.port, &Target::port) == ports.end()) ports.push_back(target);
    }
    return ports;
}

}  // namespace stockade::executor::proxy
