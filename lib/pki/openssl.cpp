#include "lib/pki/openssl.hpp"

#include <fmt/core.h>
#include <openssl/err.h>
#include <openssl/pem.h>

#include <map>
#include <mutex>

#include "lib/diag/error.hpp"

namespace etcdboot::pki::openssl {
namespace {

using Bio = Owned<BIO, BIO_free>;

Bio reader_of(std::string_view text) {
  return Bio(BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())));
}

std::string content_of(BIO* bio) {
  char* data = nullptr;
  const auto size = BIO_get_mem_data(bio, &data);
  return {data, static_cast<std::size_t>(size)};
}

int no_password(char* /*buffer*/, int /*size*/, int /*writing*/, void* /*data*/) { return -1; }

std::vector<SharedCert> decode_certificates(std::string_view pem) {
  const auto reader = reader_of(pem);
  std::vector<SharedCert> certificates;
  while (Cert next{PEM_read_bio_X509(reader.get(), nullptr, no_password, nullptr)})
    certificates.push_back(std::move(next));
  return certificates;
}

SharedKey decode_key(std::string_view pem) {
  return Key(PEM_read_bio_PrivateKey(reader_of(pem).get(), nullptr, no_password, nullptr));
}

// OpenSSL 3.0 is slow to decode a key, even one in a certificate, and a command reads the same few many times.
template <auto decode>
auto decoded_once(std::string_view pem) {
  constexpr std::size_t most_kept = 256;
  static std::mutex mutex;
  // Never destroyed, since OpenSSL may have cleaned up by then.
  static auto& kept = *new std::map<std::string, decltype(decode(pem)), std::less<>>;

  const std::lock_guard lock(mutex);
  if (const auto found = kept.find(pem); found != kept.end()) return found->second;
  if (kept.size() == most_kept) kept.clear();
  const auto decoded = decode(pem);
  ERR_clear_error();
  return kept.emplace(pem, decoded).first->second;
}

}  // namespace

void need(bool succeeded, const char* action) {
  if (succeeded) return;
  const char* reason = ERR_reason_error_string(ERR_peek_last_error());
  ERR_clear_error();
  throw Error(fmt::format("cannot {}: {}", action, reason != nullptr ? reason : "OpenSSL gives no reason"));
}

SharedKey read_key(std::string_view pem) { return decoded_once<decode_key>(pem); }

std::vector<SharedCert> read_certificates(std::string_view pem) { return decoded_once<decode_certificates>(pem); }

SharedCert read_certificate(std::string_view pem) {
  auto all = read_certificates(pem);
  if (all.empty()) throw Error("cannot read a certificate: it is not in PEM format");
  return std::move(all.front());
}

std::string to_pem(EVP_PKEY* key) {
  const Bio writer(BIO_new(BIO_s_mem()));
  need(PEM_write_bio_PrivateKey_traditional(writer.get(), key, nullptr, nullptr, 0, nullptr, nullptr) == 1,
       "encode a key");
  return content_of(writer.get());
}

std::string to_pkcs8_pem(EVP_PKEY* key) {
  const Bio writer(BIO_new(BIO_s_mem()));
  need(PEM_write_bio_PrivateKey(writer.get(), key, nullptr, nullptr, 0, nullptr, nullptr) == 1, "encode a key");
  return content_of(writer.get());
}

std::string to_pem(X509* certificate) {
  const Bio writer(BIO_new(BIO_s_mem()));
  need(PEM_write_bio_X509(writer.get(), certificate) == 1, "encode a certificate");
  return content_of(writer.get());
}

std::string to_string(const X509_NAME* name) {
  const Bio writer(BIO_new(BIO_s_mem()));
  need(X509_NAME_print_ex(writer.get(), name, 0, XN_FLAG_RFC2253) >= 0, "read a certificate's name");
  return content_of(writer.get());
}

}  // namespace etcdboot::pki::openssl
