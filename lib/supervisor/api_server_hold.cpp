#include "lib/supervisor/api_server_hold.hpp"

#include "lib/manifest/manifest.hpp"
#include "lib/supervisor/static_pod/api_server.hpp"
#include "lib/supervisor/supervisor.hpp"

namespace etcdboot::supervisor {

void ApiServerHold::hold_for_outage() {
  if (supervisor_.file() == manifest::file) api_server_.hold();
}

void ApiServerHold::hold_for_new_ca() { api_server_.hold_for_new_ca(); }

void ApiServerHold::release(Duration patience) { api_server_.release(patience); }

Findings ApiServerHold::findings() const { return api_server_.describe_hold(); }

}  // namespace etcdboot::supervisor
