#include "lib/pki/crypto.hpp"

#include <openssl/err.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>

#include "lib/diag/error.hpp"
#include "lib/pki/openssl.hpp"
#include "lib/text/encoding.hpp"
#include "lib/text/strings.hpp"

namespace etcdboot::pki {

using openssl::buffer_of;
using openssl::bytes_of;
using DigestContext = openssl::Owned<EVP_MD_CTX, EVP_MD_CTX_free>;

namespace {

// Ed25519 has its digest built in.
const EVP_MD* digest_for(const EVP_PKEY* key) { return EVP_PKEY_is_a(key, "ED25519") == 1 ? nullptr : EVP_sha256(); }

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  openssl::need(EVP_DigestInit_ex(context_.get(), EVP_sha256(), nullptr) == 1, "start a digest");
}

void Sha256::add(std::string_view bytes) {
  openssl::need(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1, "compute a digest");
}

std::string Sha256::finish() {
  std::string digest(size, '\0');
  const DigestContext copy(EVP_MD_CTX_new());
  openssl::need(copy && EVP_MD_CTX_copy_ex(copy.get(), context_.get()) == 1 &&
                    EVP_DigestFinal_ex(copy.get(), buffer_of(digest), nullptr) == 1,
                "compute a digest");
  return digest;
}

std::string openssl_version() { return OpenSSL_version(OPENSSL_VERSION_STRING); }

std::string sha256(std::string_view bytes) {
  Sha256 digest;
  digest.add(bytes);
  return digest.finish();
}

std::string md5(std::string_view bytes) {
  std::string digest(16, '\0');
  // The checksum is not for security, so MD5 is requested even on a host in FIPS mode.
  openssl::need(EVP_Q_digest(nullptr, "MD5", "-fips", bytes.data(), bytes.size(), buffer_of(digest), nullptr) == 1,
                "compute an MD5 checksum");
  return digest;
}

std::string hmac_sha256(std::string_view key, std::string_view message) {
  std::string code(Sha256::size, '\0');
  openssl::need(HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()), bytes_of(message), message.size(),
                     buffer_of(code), nullptr) != nullptr,
                "compute an HMAC");
  return code;
}

bool same_secret(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string random_hex(std::size_t bytes) {
  std::string random(bytes, '\0');
  openssl::need(RAND_bytes(buffer_of(random), static_cast<int>(bytes)) == 1, "draw random bytes");
  return text::to_hex(random);
}

std::string sign(std::string_view message, const std::string& key) {
  const auto signer = openssl::read_key(key);
  const DigestContext context(EVP_MD_CTX_new());
  openssl::need(
      signer && EVP_DigestSignInit(context.get(), nullptr, digest_for(signer.get()), nullptr, signer.get()) == 1,
      "sign with a key");
  auto size = static_cast<std::size_t>(EVP_PKEY_get_size(signer.get()));
  std::string signature(size, '\0');
  openssl::need(EVP_DigestSign(context.get(), buffer_of(signature), &size, bytes_of(message), message.size()) == 1,
                "sign with a key");
  signature.resize(size);
  return signature;
}

bool verify(std::string_view message, std::string_view signature, const std::string& certificate) {
  const auto signers = openssl::read_certificates(certificate);
  const DigestContext context(EVP_MD_CTX_new());
  auto* key = signers.empty() ? nullptr : X509_get0_pubkey(signers.front().get());
  const bool is_valid =
      key != nullptr && EVP_DigestVerifyInit(context.get(), nullptr, digest_for(key), nullptr, key) == 1 &&
      EVP_DigestVerify(context.get(), bytes_of(signature), signature.size(), bytes_of(message), message.size()) == 1;
  ERR_clear_error();
  return is_valid;
}

constexpr std::size_t nonce_size = 12;
constexpr std::size_t tag_size = 16;

std::string encrypt(std::string_view plain, std::string_view key) {
  const auto nonce = text::from_hex(random_hex(nonce_size)).value_or("");
  std::string body(plain.size(), '\0');
  std::string tag(tag_size, '\0');
  const openssl::Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context(EVP_CIPHER_CTX_new());
  int size = 0;
  const bool is_sealed =
      key.size() == 32 &&
      EVP_EncryptInit_ex(context.get(), EVP_aes_256_gcm(), nullptr, bytes_of(key), bytes_of(nonce)) == 1 &&
      EVP_EncryptUpdate(context.get(), buffer_of(body), &size, bytes_of(plain), static_cast<int>(plain.size())) == 1 &&
      EVP_EncryptFinal_ex(context.get(), buffer_of(body) + size, &size) == 1 &&
      EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_GCM_GET_TAG, tag_size, tag.data()) == 1;
  if (!is_sealed) throw Error("OpenSSL cannot encrypt with AES-256-GCM");
  return nonce + body + tag;
}

std::optional<std::string> decrypt(std::string_view sealed, std::string_view key) {
  if (key.size() != 32 || sealed.size() < nonce_size + tag_size) return std::nullopt;
  const auto body = sealed.substr(nonce_size, sealed.size() - nonce_size - tag_size);
  std::string tag(sealed.substr(sealed.size() - tag_size));
  std::string plain(body.size(), '\0');
  const openssl::Owned<EVP_CIPHER_CTX, EVP_CIPHER_CTX_free> context(EVP_CIPHER_CTX_new());
  int size = 0;
  const bool opened =
      EVP_DecryptInit_ex(context.get(), EVP_aes_256_gcm(), nullptr, bytes_of(key), bytes_of(sealed)) == 1 &&
      EVP_DecryptUpdate(context.get(), buffer_of(plain), &size, bytes_of(body), static_cast<int>(body.size())) == 1 &&
      EVP_CIPHER_CTX_ctrl(context.get(), EVP_CTRL_GCM_SET_TAG, tag_size, tag.data()) == 1 &&
      EVP_DecryptFinal_ex(context.get(), buffer_of(plain) + size, &size) == 1;
  return opened ? std::optional(plain) : std::nullopt;
}

std::string to_base64(std::string_view bytes) {
  std::string encoded((bytes.size() + 2) / 3 * 4 + 1, '\0');
  encoded.resize(
      static_cast<std::size_t>(EVP_EncodeBlock(buffer_of(encoded), bytes_of(bytes), static_cast<int>(bytes.size()))));
  return encoded;
}

std::string to_base64_url(std::string_view bytes) {
  return text::replace_all(text::replace_all(text::replace_all(to_base64(bytes), "+", "-"), "/", "_"), "=", "");
}

std::optional<std::string> from_base64(std::string_view text) {
  const auto packed = text::join(text::words(text), "");
  std::string bytes(packed.size() / 4 * 3 + 3, '\0');
  const int size = EVP_DecodeBlock(buffer_of(bytes), bytes_of(packed), static_cast<int>(packed.size()));
  const int padding = packed.ends_with("==") ? 2 : packed.ends_with('=') ? 1 : 0;
  if (size < padding) return std::nullopt;
  bytes.resize(static_cast<std::size_t>(size - padding));
  return bytes;
}

}  // namespace etcdboot::pki
