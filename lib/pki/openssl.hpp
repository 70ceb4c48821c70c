#pragma once

#include <openssl/bio.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// RAII owners for OpenSSL's objects. Only lib/pki includes this header.
namespace etcdboot::pki::openssl {

template <auto free>
struct Free {
  template <class Object>
  void operator()(Object* object) const {
    free(object);
  }
};
template <class Object, auto free>
using Owned = std::unique_ptr<Object, Free<free>>;

using Key = Owned<EVP_PKEY, EVP_PKEY_free>;
using Cert = Owned<X509, X509_free>;
/// Decoded objects are cached and shared by everyone who reads the same text, so they must not be changed.
using SharedKey = std::shared_ptr<EVP_PKEY>;
using SharedCert = std::shared_ptr<X509>;

/// Null if `pem` holds no key, or an encrypted key.
SharedKey read_key(std::string_view pem);
std::vector<SharedCert> read_certificates(std::string_view pem);
/// The first certificate. Throws if there is none.
SharedCert read_certificate(std::string_view pem);
/// `to_pem` writes a key in kubeadm's form, which only RSA and ECDSA keys have. PKCS #8 works for every key.
std::string to_pem(EVP_PKEY* key);
std::string to_pkcs8_pem(EVP_PKEY* key);
std::string to_pem(X509* certificate);
/// As RFC 2253 spells it, in printable ASCII.
std::string to_string(const X509_NAME* name);

/// Throws OpenSSL's last error unless `succeeded`.
void need(bool succeeded, const char* action);

inline const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}
inline unsigned char* buffer_of(std::string& text) { return reinterpret_cast<unsigned char*>(text.data()); }

}  // namespace etcdboot::pki::openssl
