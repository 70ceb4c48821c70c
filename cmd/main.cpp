#include <cstdlib>

#include "cmd/real_transport.hpp"
#include "cmd/run.hpp"
#include "lib/net/dns.hpp"

int main(int count, char** words) {
  using namespace etcdboot;
  auto& streams = cmd::real_streams();
  cmd::RealTransport transport;
  const auto status =
      cmd::run({words + std::min(count, 1), words + count},
               {host::real_disk(), host::real_system(), real_clock(), net::real_resolver(), transport, streams});
  // All output is flushed, and static destructors would only free memory.
  std::quick_exit(static_cast<int>(status));
}
