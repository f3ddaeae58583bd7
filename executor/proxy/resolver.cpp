#include "executor/proxy/resolver.hpp"

#include <ifaddrs.h>
#include <netdb.h>

#include <mutex>
#include <thread>

#ifdef __GLIBC__
#include <nss.h>
#include <sys/auxv.h>
#endif

#include "base/error.hpp"
#include "executor/descriptors.hpp"

namespace stockade::executor::proxy {
namespace {

/// A static program would load the other modules of nsswitch.conf together with a second glibc, and may crash in them.
void keep_to_built_in_sources() {
#ifdef __GLIBC__
    static std::once_flag once;
    const bool is_static = ::getauxval(AT_BASE) == 0;
    if (is_static) std::call_once(once, [] { ::__nss_configure_lookup("hosts", "files dns"); });
#endif
}

void look_up(const std::string& name, const base::Fd& answer) {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* results = nullptr;
    if (::getaddrinfo(name.c_str(), nullptr, &wanted, &results) != 0) return;
    for (const addrinfo* result = results; result != nullptr; result = result->ai_next) {
        if (const std::optional<Address> address = Address::from_socket(result->ai_addr)) {
            ::send(answer.get(), address->bytes.data(), address->bytes.size(), MSG_NOSIGNAL);
        }
    }
    ::freeaddrinfo(results);
}

}  // namespace

base::Fd start_lookup(std::string name) {
    keep_to_built_in_sources();
    FdPair ends = make_socket_pair();
    std::thread{look_up, std::move(name), std::move(ends.theirs)}.detach();
    return std::move(ends.ours);
}

std::vector<Address> own_addresses() {
    ifaddrs* interfaces = nullptr;
    base::checked(::getifaddrs(&interfaces), "list", "this machine's addresses");
    std::vector<Address> addresses;
    for (const ifaddrs* entry = interfaces; entry != nullptr; entry = entry->ifa_next) {
        if (const std::optional<Address> address = Address::from_socket(entry->ifa_addr)) addresses.push_back(*address);
    }
    ::freeifaddrs(interfaces);
    return addresses;
}

}  // namespace stockade::executor::proxy
