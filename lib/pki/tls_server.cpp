#include "lib/pki/tls_server.hpp"

#include <fmt/core.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <thread>

#include "lib/host/socket.hpp"
#include "lib/pki/openssl.hpp"

namespace etcdboot::pki {
namespace {

using ServerContext = openssl::Owned<SSL_CTX, SSL_CTX_free>;

ServerContext server_context(const net::Tls& tls) {
  ServerContext context(SSL_CTX_new(TLS_server_method()));
  const auto chain = openssl::read_certificates(tls.certificate);
  const auto key = openssl::read_key(tls.key);
  openssl::need(context && !chain.empty() && key && SSL_CTX_use_certificate(context.get(), chain.front().get()) == 1 &&
                    SSL_CTX_use_PrivateKey(context.get(), key.get()) == 1,
                "listen with the peer certificate");
  for (std::size_t i = 1; i < chain.size(); ++i) SSL_CTX_add1_chain_cert(context.get(), chain[i].get());
  auto* trusted = SSL_CTX_get_cert_store(context.get());
  for (const auto& root : openssl::read_certificates(tls.authority)) X509_STORE_add_cert(trusted, root.get());
  X509_STORE_set_flags(trusted, X509_V_FLAG_PARTIAL_CHAIN);
  SSL_CTX_set_num_tickets(context.get(), 0);
  SSL_CTX_set_options(context.get(), SSL_OP_NO_TICKET);
  if (tls.verify) SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, nullptr);
  return context;
}

// Every request gets the same reply, so a request is read and not parsed.
class FixedServer : public Background {
 public:
  FixedServer(const net::Url& listener, const net::Tls& tls, const net::Response& reply)
      : context_(listener.is_secure() ? server_context(tls) : nullptr), socket_(host::listen_on(listener)) {
    reply_ = fmt::format("HTTP/1.1 {} \r\nconnection: close\r\ncontent-length: 0\r\n", reply.status);
    for (const auto& [name, value] : reply.headers) reply_ += fmt::format("{}: {}\r\n", name, value);
    reply_ += "\r\n";
    thread_ = std::jthread([this](const std::stop_token& stop) {
      while (!stop.stop_requested()) {
        pollfd waiting{socket_.get(), POLLIN, 0};
        if (::poll(&waiting, 1, 20) > 0) answer(Descriptor(::accept4(socket_.get(), nullptr, nullptr, SOCK_CLOEXEC)));
      }
    });
  }

 private:
  void answer(const Descriptor& client) const {
    if (!client) return;
    // A client that stalls holds the others up for this long.
    constexpr timeval limit{1, 0};
    for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
      ::setsockopt(client.get(), SOL_SOCKET, option, &limit, sizeof limit);
    auto* chain = BIO_new_socket(client.get(), BIO_NOCLOSE);
    if (context_) chain = BIO_push(BIO_new_ssl(context_.get(), 0), chain);
    const openssl::Owned<BIO, BIO_free_all> stream(chain);
    std::array<char, 4096> request{};
    if (BIO_read(chain, request.data(), request.size()) > 0)
      BIO_write(chain, reply_.data(), static_cast<int>(reply_.size()));
    // Closing with unread bytes would reset the connection, and lose the alert that tells a refused client why.
    ::shutdown(client.get(), SHUT_WR);
    for (int reads = 0; reads < 8 && ::recv(client.get(), request.data(), request.size(), 0) > 0;) ++reads;
  }

  ServerContext context_;
  Descriptor socket_;
  std::string reply_;
  std::jthread thread_;
};

}  // namespace

std::unique_ptr<Background> serve_tls(const net::Url& listener, const net::Tls& tls, const net::Response& reply) {
  return std::make_unique<FixedServer>(listener, tls, reply);
}

}  // namespace etcdboot::pki
