#include "executor/proxy/certificates.hpp"

#include <array>
#include <set>

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "executor/proxy/address.hpp"

namespace stockade::executor::proxy {
namespace {

constexpr std::array system_bundles{"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                                    "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"};
constexpr std::size_t largest_bundle = 16 << 20;
constexpr long day = 24 * 60 * 60;

std::string certificates_in(const std::string& path) {
    constexpr std::string_view begin = "-----BEGIN CERTIFICATE-----";
    constexpr std::string_view end = "-----END CERTIFICATE-----";
    const std::string text = base::peek_file(path, largest_bundle).value_or("");
    std::string found;
    for (std::size_t at = text.find(begin); at != std::string::npos; at = text.find(begin, at + begin.size())) {
        const std::size_t stop = text.find("-----", at + begin.size());
        if (stop == std::string::npos || text.compare(stop, end.size(), end) != 0) continue;
        found.append(text, at, stop - at).append(end).append("\n");
    }
    return found;
}

void check(bool succeeded) {
    check_openssl(succeeded, "make a certificate");
}

Owned<EVP_PKEY> new_key() {
    Owned<EVP_PKEY> key{EVP_EC_gen("P-256")};
    check(key != nullptr);
    return key;
}

void extend(X509& certificate, X509& issuer, int kind, const std::string& value) {
    X509V3_CTX context{};
    ::X509V3_set_ctx(&context, &issuer, &certificate, nullptr, nullptr, 0);
    X509_EXTENSION* const extension = ::X509V3_EXT_conf_nid(nullptr, &context, kind, value.c_str());
    const bool added = extension != nullptr && ::X509_add_ext(&certificate, extension, -1) == 1;
    ::X509_EXTENSION_free(extension);
    check(added);
}

/// Its subject is unique, and nothing that a client could take for a host's name.
Owned<X509> new_certificate(EVP_PKEY& key, std::string_view role) {
    Owned<X509> certificate{::X509_new()};
    std::uint64_t serial = 0;
    check(certificate && ::RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1);
    const std::string name = fmt::format("stockade {} {:016x}", role, serial);
    X509* const raw = certificate.get();
    check(::X509_set_version(raw, X509_VERSION_3) == 1 &&
          ::ASN1_INTEGER_set_uint64(::X509_get_serialNumber(raw), serial | 1U) == 1 &&
          ::X509_gmtime_adj(::X509_getm_notBefore(raw), -day) != nullptr &&
          ::X509_gmtime_adj(::X509_getm_notAfter(raw), 365 * day) != nullptr && ::X509_set_pubkey(raw, &key) == 1 &&
          ::X509_NAME_add_entry_by_NID(::X509_get_subject_name(raw), NID_organizationName, MBSTRING_ASC,
                                       reinterpret_cast<const unsigned char*>(name.c_str()), -1, -1, 0) == 1);
    return certificate;
}

void sign(X509& certificate, X509& issuer, EVP_PKEY& issuers_key) {
    check(::X509_set_issuer_name(&certificate, ::X509_get_subject_name(&issuer)) == 1);
    extend(certificate, issuer, NID_subject_key_identifier, "hash");
    extend(certificate, issuer, NID_authority_key_identifier, "keyid:always");
    check(::X509_sign(&certificate, &issuers_key, ::EVP_sha256()) > 0);
}

std::string name_constraints(std::span<const std::string> hosts) {
    std::string constraints = "critical";
    for (const std::string& host : hosts) {
        const std::optional<Address> address = Address::parse(host);
        if (!address) {
            constraints += ",permitted;DNS:" + host;
            continue;
        }
        const char* const mask = address->is_v4() ? "255.255.255.255" : "ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff";
        constraints += fmt::format(",permitted;IP:{}/{}", host, mask);
    }
    return constraints;
}

}  // namespace

void OpensslFree::operator()(BIO* object) const {
    ::BIO_free(object);
}
void OpensslFree::operator()(EVP_PKEY* object) const {
    ::EVP_PKEY_free(object);
}
void OpensslFree::operator()(SSL* object) const {
    ::SSL_free(object);
}
void OpensslFree::operator()(SSL_CTX* object) const {
    ::SSL_CTX_free(object);
}
void OpensslFree::operator()(X509* object) const {
    ::X509_free(object);
}

void start_openssl() {
    // The system's configuration may name modules, which a static program cannot load.
    check_openssl(::OPENSSL_init_ssl(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr) == 1, "start OpenSSL");
}

void check_openssl(bool succeeded, std::string_view action) {
    if (succeeded) return;
    const char* const reason = ::ERR_reason_error_string(::ERR_get_error());
    ::ERR_clear_error();
    throw base::Error{fmt::format("cannot {}: {}", action, reason != nullptr ? reason : "the connection closed")};
}

std::string trusted_certificates(const base::Environment& environment) {
    std::set<std::string> files;
    for (const char* name :
         {"SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE"}) {
        if (const auto found = environment.find(name); found != environment.end()) files.insert(found->second);
    }
    if (const auto own = environment.find("SSL_CERT_FILE"); own == environment.end() || own->second.empty()) {
        const auto bundle =
            std::ranges::find_if(system_bundles, [](const char* path) { return ::access(path, R_OK) == 0; });
        if (bundle != system_bundles.end()) files.emplace(*bundle);
    }
    std::string certificates;
    for (const std::string& file : files) certificates += certificates_in(file);
    return certificates;
}

Authority::Authority(std::span<const std::string> hosts) {
    start_openssl();
    key_ = new_key();
    servers_key_ = new_key();
    certificate_ = new_certificate(*key_, "authority");
    X509& own = *certificate_;
    extend(own, own, NID_basic_constraints, "critical,CA:TRUE,pathlen:0");
    extend(own, own, NID_key_usage, "critical,keyCertSign,cRLSign");
    extend(own, own, NID_name_constraints, name_constraints(hosts));
    sign(own, own, *key_);
}

std::string Authority::certificate() const {
    const Owned<BIO> memory{::BIO_new(::BIO_s_mem())};
    check(memory && ::PEM_write_bio_X509(memory.get(), certificate_.get()) == 1);
    char* text = nullptr;
    const long size = BIO_get_mem_data(memory.get(), &text);
    return {text, static_cast<std::size_t>(size)};
}

void Authority::certify(SSL& server, const std::string& host) const {
    const Owned<X509> leaf = new_certificate(*servers_key_, "proxy");
    extend(*leaf, *certificate_, NID_basic_constraints, "critical,CA:FALSE");
    extend(*leaf, *certificate_, NID_key_usage, "critical,digitalSignature");
    extend(*leaf, *certificate_, NID_ext_key_usage, "serverAuth");
    extend(*leaf, *certificate_, NID_subject_alt_name, (Address::parse(host) ? "IP:" : "DNS:") + host);
    sign(*leaf, *certificate_, *key_);
    check(::SSL_use_certificate(&server, leaf.get()) == 1 && ::SSL_use_PrivateKey(&server, servers_key_.get()) == 1);
}

}  // namespace stockade::executor::proxy
