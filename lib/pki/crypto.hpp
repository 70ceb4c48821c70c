#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct evp_md_ctx_st;

/// Digests, signatures and encodings, all OpenSSL's. Values are raw bytes.
namespace etcdboot::pki {

class Sha256 {
 public:
  static constexpr std::size_t size = 32;

  Sha256();
  void add(std::string_view bytes);
  /// The digest of all that was added so far. More may follow.
  std::string finish();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

/// The release of the OpenSSL that this program runs with, such as 3.0.17.
std::string openssl_version();

std::string sha256(std::string_view bytes);
/// Use it only for the checksum that S3 asks for.
std::string md5(std::string_view bytes);
std::string hmac_sha256(std::string_view key, std::string_view message);
/// Equality in constant time.
bool same_secret(std::string_view a, std::string_view b);
std::string random_hex(std::size_t bytes);

std::string sign(std::string_view message, const std::string& key);
bool verify(std::string_view message, std::string_view signature, const std::string& certificate);

/// AES-256-GCM over a 12-byte nonce, the ciphertext and a 16-byte tag. Nothing if the key is wrong.
std::optional<std::string> decrypt(std::string_view sealed, std::string_view key);
/// What `decrypt` opens, with a random nonce. The key has 32 bytes.
std::string encrypt(std::string_view plain, std::string_view key);

std::string to_base64(std::string_view bytes);
/// The URL-safe alphabet, unpadded.
std::string to_base64_url(std::string_view bytes);
std::optional<std::string> from_base64(std::string_view text);

}  // namespace etcdboot::pki
