#include "cmd/real_transport.hpp"
#include "cmd/run.hpp"
#include "lib/net/dns.hpp"

int main(int count, char** words) {
  using namespace etcdboot;
  auto& streams = cmd::real_streams();
  cmd::RealTransport transport;
  return static_cast<int>(
      cmd::run({words + std::min(count, 1), words + count},
               {host::real_disk(), host::real_system(), real_clock(), net::real_resolver(), transport, streams}));
}
