#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include <openssl/types.h>

#include "base/host.hpp"

namespace stockade::executor::proxy {

struct OpensslFree {
    void operator()(BIO* object) const;
    void operator()(EVP_PKEY* object) const;
    void operator()(SSL* object) const;
    void operator()(SSL_CTX* object) const;
    void operator()(X509* object) const;
};

template <typename T>
using Owned = std::unique_ptr<T, OpensslFree>;

/// Comes before any other use of OpenSSL, whose tables a static program has not relocated until then.
void start_openssl();

/// Throws "cannot <action>: <OpenSSL's reason>" unless it `succeeded`.
void check_openssl(bool succeeded, std::string_view action);

/// The certificates that the caller trusts, in PEM: those of SSL_CERT_FILE or else the system's, and those that
/// variables such as NODE_EXTRA_CA_CERTS add. Whatever else those files hold, such as a key, is left out.
std::string trusted_certificates(const base::Environment& environment);

/// A certificate authority whose key exists only in this object, and which is valid only for some hosts.
class Authority {
public:
    /// Each host is an address, or a name that stands for its subdomains too.
    explicit Authority(std::span<const std::string> hosts);

    [[nodiscard]] std::string certificate() const;  ///< In PEM.

    /// Gives a TLS server a certificate for `host`, and its key.
    void certify(SSL& server, const std::string& host) const;

private:
    Owned<EVP_PKEY> key_, servers_key_;
    Owned<X509> certificate_;
};

}  // namespace stockade::executor::proxy
