#include "lib/host/system.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/utsname.h>

#include <bit>
#include <cerrno>
#include <cstring>
#include <memory>
#include <system_error>

#include "lib/diag/descriptor.hpp"
#include "lib/diag/error.hpp"
#include "lib/host/files.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::host {
namespace {

// The rows of a table in /proc that have at least `columns` columns.
std::vector<Strings> read_table(const std::string& path, std::size_t columns) {
  std::vector<Strings> rows;
  for (const auto& line : text::split(Files().read(path).value_or(""), '\n')) {
    if (auto row = text::words(line); row.size() >= columns) rows.push_back(std::move(row));
  }
  return rows;
}

// The interface of the default route with the lowest metric.
std::string default_interface(bool v6) {
  std::string best;
  auto lowest = UINT64_MAX;
  for (const auto& row : read_table(v6 ? "/proc/net/ipv6_route" : "/proc/net/route", 10)) {
    const auto& name = row[v6 ? 9 : 0];
    const auto metric = text::parse_unsigned(row[v6 ? 5 : 6], v6 ? 16 : 10).value_or(UINT64_MAX);
    if (text::parse_unsigned(row[v6 ? 1 : 7], 16) != 0 || name == "lo" || metric >= lowest) continue;
    best = name;
    lowest = metric;
  }
  return best;
}

unsigned prefix_length(const sockaddr* mask) {
  unsigned length = 0;
  const auto ip = net::Ip::from_socket_address(mask);
  for (const char byte : ip ? ip->bytes() : "")
    length += static_cast<unsigned>(std::popcount(static_cast<unsigned char>(byte)));
  return length;
}

struct SocketAddress {
  sockaddr_storage storage{};

  SocketAddress() = default;
  SocketAddress(const net::Ip& ip, std::uint16_t port) {
    auto* v4 = reinterpret_cast<sockaddr_in*>(&storage);
    auto* v6 = reinterpret_cast<sockaddr_in6*>(&storage);
    storage.ss_family = ip.is_v6() ? AF_INET6 : AF_INET;
    (ip.is_v6() ? v6->sin6_port : v4->sin_port) = htons(port);
    const auto bytes = ip.bytes();
    std::memcpy(ip.is_v6() ? static_cast<void*>(&v6->sin6_addr) : &v4->sin_addr, bytes.data(), bytes.size());
  }
  sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

// /proc/net/tcp prints an address as 32-bit words in the machine's byte order.
std::optional<net::Ip> parse_kernel_address(const std::string& hex) {
  auto bytes = text::from_hex(hex).value_or("");
  for (auto word = bytes.begin(); std::endian::native == std::endian::little && bytes.end() - word >= 4; word += 4) {
    std::reverse(word, word + 4);
  }
  return net::Ip::from_bytes(bytes);
}

}  // namespace

bool Facts::has(const net::Ip& ip) const {
  return first_where(subnets, [&](const net::Subnet& subnet) { return subnet.address == ip; }) != nullptr;
}

Facts inspect() {
  utsname system{};
  ::uname(&system);
  Facts facts{system.nodename};
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw system_failure("list this host's addresses");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  for (const bool v6 : {false, true}) {
    const auto preferred = default_interface(v6);
    for (const auto* each = first; each != nullptr; each = each->ifa_next) {
      const auto ip = each->ifa_addr != nullptr ? net::Ip::from_socket_address(each->ifa_addr) : std::nullopt;
      if (!ip || ip->is_v6() != v6 || (each->ifa_flags & IFF_UP) == 0) continue;
      facts.subnets.push_back({*ip, prefix_length(each->ifa_netmask)});
      if (!facts.default_address && ip->is_routable() && each->ifa_name == preferred) facts.default_address = ip;
    }
  }
  for (const auto& row : read_table("/proc/self/mounts", 2))
    facts.mount_points.push_back(text::replace_all(row[1], "\\040", " "));
  return facts;
}

bool is_root() { return ::geteuid() == 0; }

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::optional<net::Ip> source_towards(const net::Ip& target) {
  // Connecting a datagram socket chooses the route and sends nothing.
  SocketAddress remote(target, 9);
  SocketAddress local;
  socklen_t size = sizeof local.storage;
  const Descriptor socket(::socket(remote.storage.ss_family, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  if (!socket || ::connect(socket.get(), remote.get(), size) != 0 ||
      ::getsockname(socket.get(), local.get(), &size) != 0) {
    return std::nullopt;
  }
  return net::Ip::from_socket_address(local.get());
}

std::string bind_fault(const net::Url& listener) {
  if (listener.is_unix()) return "";
  SocketAddress address(listener.ip().value_or(net::Ip::loopback(false)), listener.port);
  const Descriptor socket(::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const int on = 1;
  const bool bound = socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                     ::bind(socket.get(), address.get(), sizeof address.storage) == 0;
  return bound ? "" : std::generic_category().message(errno);
}

std::vector<Inbound> inbound_connections(std::uint16_t port) {
  std::vector<Inbound> connections;
  for (const auto* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const auto& row : read_table(table, 10)) {
      const bool established = row[3] == "01";
      if (!established || text::parse_unsigned(text::cut(row[1], ":").after, 16) != port) continue;
      const auto from = parse_kernel_address(text::cut(row[2], ":").before);
      const auto socket = text::parse_unsigned(row[9]).value_or(0);
      if (from && socket != 0) connections.push_back({*from, socket});
    }
  }
  return connections;
}

}  // namespace etcdboot::host
