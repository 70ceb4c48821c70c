#include "lib/net/open_clients.hpp"

#include "lib/net/http.hpp"

namespace etcdboot::net {

struct OpenClients::Slot {
  explicit Slot(const Tls& tls) : tls(tls), client(make_curl_client(tls)) {}

  Tls tls;
  std::unique_ptr<HttpClient> client;
  std::mutex in_use;
};

class OpenClients::Client : public HttpClient {
 public:
  explicit Client(std::shared_ptr<Slot> slot) : slot_(std::move(slot)) {}

  Response send(const Request& request) override {
    const std::lock_guard lock(slot_->in_use);
    return slot_->client->send(request);
  }

 private:
  std::shared_ptr<Slot> slot_;
};

std::unique_ptr<HttpClient> OpenClients::add(const Tls& tls) {
  auto slot = std::make_shared<Slot>(tls);
  const std::lock_guard lock(mutex_);
  std::erase_if(slots_, [](const std::weak_ptr<Slot>& each) { return each.expired(); });
  slots_.push_back(slot);
  return std::make_unique<Client>(std::move(slot));
}

void OpenClients::close_idle_connections() {
  const std::lock_guard lock(mutex_);
  for (const auto& each : slots_) {
    const auto slot = each.lock();
    if (!slot) continue;
    if (const std::unique_lock idle(slot->in_use, std::try_to_lock); idle) slot->client = make_curl_client(slot->tls);
  }
}

}  // namespace etcdboot::net
