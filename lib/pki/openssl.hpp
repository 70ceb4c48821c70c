#pragma once

#include <openssl/bio.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

/// Owners for OpenSSL's objects. For this folder alone.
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
/// All who read the same text get the same object, so it must not be changed.
using SharedKey = std::shared_ptr<EVP_PKEY>;
using SharedCert = std::shared_ptr<X509>;

/// Null if `pem` holds none, or an encrypted one.
SharedKey read_key(std::string_view pem);
std::vector<SharedCert> read_certificates(std::string_view pem);
/// The first certificate. Throws if there is none.
SharedCert read_certificate(std::string_view pem);
/// In kubeadm's form, which only RSA and ECDSA keys have; and in the one that all have.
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
