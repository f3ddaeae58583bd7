#pragma once

#include <memory>
#include <string>

#include "executor/proxy/certificates.hpp"
#include "executor/proxy/stream.hpp"

namespace stockade::executor::proxy {

/// Both ends of TLS 1.2 or later, for HTTP/1.1. OpenSSL is not started before the first handshake.
class Tls {
public:
    /// `environment` says whom the caller trusts, and has to outlive this.
    explicit Tls(const base::Environment& environment) : environment_{environment} {}

    /// Fails unless the server proves to be `host`.
    Task<std::unique_ptr<Stream>> connect(std::unique_ptr<Stream> server, std::string host);

    /// Answers as `host`. `client` has to outlive the result.
    Task<std::unique_ptr<Stream>> accept(Stream& client, std::string host, const Authority& authority);

private:
    const base::Environment& environment_;
    Owned<SSL_CTX> as_client_, as_server_;
};

}  // namespace stockade::executor::proxy
