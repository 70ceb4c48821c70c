#include "cmd/run.hpp"
#include "lib/net/dns.hpp"
#include "lib/net/http.hpp"
#include "lib/pki/tls_server.hpp"

namespace etcdboot {
namespace {

class RealTransport : public net::Transport {
 public:
  std::unique_ptr<net::HttpClient> client(const net::Tls& tls) override { return net::make_curl_client(tls); }
  std::unique_ptr<Background> serve(const net::Url& listener, const net::Tls& tls,
                                    const net::Response& reply) override {
    return pki::serve_tls(listener, tls, reply);
  }
};

}  // namespace
}  // namespace etcdboot

int main(int count, char** words) {
  using namespace etcdboot;
  auto& streams = cmd::real_streams();
  RealTransport transport;
  return static_cast<int>(
      cmd::run({words + std::min(count, 1), words + count},
               {host::real_disk(), host::real_system(), real_clock(), net::real_resolver(), transport, streams}));
}
