#include "lib/net/ip.hpp"

#include <arpa/inet.h>

#include <cstring>

#include "lib/text/strings.hpp"

namespace etcdboot::net {

std::optional<Ip> Ip::parse(std::string_view text) {
  const bool v6 = text::has(text, ":");
  std::string bytes(v6 ? 16 : 4, '\0');
  if (text.find('\0') != std::string_view::npos ||
      inet_pton(v6 ? AF_INET6 : AF_INET, std::string(text).c_str(), bytes.data()) != 1) {
    return std::nullopt;
  }
  return from_bytes(bytes);
}

std::optional<Ip> Ip::from_bytes(std::string_view bytes) {
  constexpr std::string_view mapped("\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
  if (bytes.size() != 4 && bytes.size() != 16) return std::nullopt;
  if (bytes.starts_with(mapped)) bytes.remove_prefix(mapped.size());
  Ip ip;
  ip.v6_ = bytes.size() == 16;
  std::memcpy(ip.bytes_.data(), bytes.data(), bytes.size());
  return ip;
}

std::optional<Ip> Ip::from_socket_address(const sockaddr* address) {
  if (address == nullptr) return std::nullopt;
  const auto* raw = reinterpret_cast<const char*>(address);
  if (address->sa_family == AF_INET) return from_bytes({raw + offsetof(sockaddr_in, sin_addr), 4});
  if (address->sa_family == AF_INET6) return from_bytes({raw + offsetof(sockaddr_in6, sin6_addr), 16});
  return std::nullopt;
}

Ip Ip::loopback(Family family) { return *parse(family == Family::v6 ? "::1" : "127.0.0.1"); }

bool Ip::is_loopback() const { return v6_ ? *this == loopback(Family::v6) : bytes_[0] == 127; }

bool Ip::is_wildcard() const { return bytes_ == decltype(bytes_){}; }

bool Ip::is_routable() const {
  const bool link_local = v6_ ? bytes_[0] == 0xfe && (bytes_[1] & 0xc0U) == 0x80 : bytes_[0] == 169 && bytes_[1] == 254;
  const bool multicast = v6_ ? bytes_[0] == 0xff : (bytes_[0] & 0xf0U) == 224;
  return !is_loopback() && !is_wildcard() && !link_local && !multicast;
}

std::string Ip::bytes() const { return {bytes_.begin(), bytes_.begin() + (v6_ ? 16 : 4)}; }

std::string Ip::str() const {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(v6_ ? AF_INET6 : AF_INET, bytes_.data(), text.data(), text.size());
}

std::string Ip::url_host() const { return v6_ ? "[" + str() + "]" : str(); }

std::optional<Subnet> Subnet::parse(std::string_view text) {
  const auto parts = text::cut(text, "/");
  const auto address = Ip::parse(parts.before);
  if (!address) return std::nullopt;
  if (!parts.found) return only(*address);
  const auto prefix = text::parse_unsigned(parts.after);
  if (!prefix || *prefix > only(*address).prefix) return std::nullopt;
  return Subnet{*address, static_cast<unsigned>(*prefix)};
}

Subnet Subnet::only(const Ip& address) { return {address, address.is_v6() ? 128U : 32U}; }

bool Subnet::holds(const Ip& other) const {
  if (other.is_v6() != address.is_v6()) return false;
  const auto mine = address.bytes();
  const auto theirs = other.bytes();
  for (unsigned bit = 0; bit < prefix; ++bit) {
    if ((static_cast<unsigned char>(mine[bit / 8] ^ theirs[bit / 8]) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

bool is_host_name(std::string_view name) {
  if (name.ends_with('.')) name.remove_suffix(1);
  const auto labels = text::split(text::lower(name), '.');
  const auto bad = [](const std::string& label) {
    return label.empty() || label.size() > 63 || label.starts_with('-') || label.ends_with('-') ||
           label.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos;
  };
  if (labels.empty() || name.size() > 253 || std::any_of(labels.begin(), labels.end(), bad)) return false;
  // Digits and dots alone are a mistyped address.
  return labels.size() == 1 || name.find_first_not_of("0123456789.") != std::string_view::npos;
}

bool is_node_name(std::string_view name) { return is_host_name(name) || (Ip::parse(name) && !text::has(name, ":")); }

bool same_host(std::string_view a, std::string_view b) {
  if (const auto address = Ip::parse(a)) return address == Ip::parse(b);
  const auto bare = [](std::string_view name) { return text::lower(name.substr(0, name.find_last_not_of('.') + 1)); };
  return bare(a) == bare(b);
}

}  // namespace etcdboot::net
