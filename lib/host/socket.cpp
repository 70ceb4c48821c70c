#include "lib/host/socket.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>
#include <system_error>

#include "lib/diag/error.hpp"

namespace etcdboot::host {
namespace {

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

// On failure the descriptor is empty, and errno is set.
Descriptor bound_socket(const net::Url& listener) {
  SocketAddress address(listener.ip().value_or(net::Ip::loopback(net::Family::v4)), listener.port);
  Descriptor socket(::socket(address.storage.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const int on = 1;
  const bool is_bound = socket && ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
                        ::bind(socket.get(), address.get(), sizeof address.storage) == 0;
  return is_bound ? std::move(socket) : Descriptor();
}

}  // namespace

Descriptor listen_on(const net::Url& listener) {
  auto socket = bound_socket(listener);
  if (!socket || ::listen(socket.get(), SOMAXCONN) != 0) throw system_failure("listen on " + listener.host_port());
  return socket;
}

std::string bind_fault(const net::Url& listener) {
  return listener.is_unix() || bound_socket(listener) ? "" : std::generic_category().message(errno);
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

}  // namespace etcdboot::host
