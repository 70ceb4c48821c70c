#include "lib/cluster/lock.hpp"

#include <utility>

#include "lib/doc/json.hpp"

namespace etcdboot::cluster {
namespace {

constexpr auto lease_life = 20s;
constexpr auto renewal_interval = 3s;

// A key without a lease would never free itself, so it is no lock.
std::optional<Holder> holder_of(const etcd::KeyValue& key) {
  if (key.lease == 0) return std::nullopt;
  const auto json = doc::parse_json(key.value).value_or(doc::Value());
  return Holder{json["node"].str(), json["work"].str()};
}

}  // namespace

std::optional<Holder> lock_holder(etcd::Client& client) { return holder_of(client.get(lock_key)); }

Lock::Lock(etcd::Client& client, const Holder& holder, Duration patience, const OnWait& on_wait) : client_(client) {
  while (!etcd::retrying(patience, [&] { return try_take(holder, on_wait); })) pause_for(100ms);
  endpoints_ = client.endpoints();
  keeper_ = std::thread([this] { keep_alive(); });
}

bool Lock::try_take(const Holder& holder, const OnWait& on_wait) {
  const auto key = client_.get(lock_key);
  if (const auto other = holder_of(key); other && other->node != holder.node) {
    on_wait("the cluster's lock, which " + other->work + " holds");
    return false;
  }
  lease_ = client_.grant_lease(lease_life);
  const auto value = doc::Value::map({{"format", 1}, {"node", holder.node}, {"work", holder.work}});
  return client_.put_if(lock_key, key.revision, doc::to_json(value), lease_);
}

void Lock::keep_alive() {
  etcd::Client client({}, client_.tls());
  std::unique_lock guard(mutex_);
  while (!released_.wait_for(guard, renewal_interval, [this] { return is_released_; })) {
    client.use(std::exchange(endpoints_, {}));
    guard.unlock();
    try {
      client.renew_lease(lease_);
    } catch (const Error&) {
      // The next round tries again, and `confirm` tells if that came too late.
    }
    guard.lock();
  }
}

void Lock::confirm() {
  if (etcd::retrying(10s, [&] { return client_.get(lock_key); }).lease == lease_) return;
  throw Error("the cluster's lock was lost, as etcd could not be reached to renew it", "run the command again");
}

void Lock::use(const net::Urls& endpoints) {
  client_.use(endpoints);
  const std::lock_guard guard(mutex_);
  endpoints_ = endpoints;
}

Lock::~Lock() {
  {
    const std::lock_guard guard(mutex_);
    is_released_ = true;
  }
  released_.notify_one();
  keeper_.join();
  const HoldSignals hold;
  try {
    client_.revoke_lease(lease_);
  } catch (const Error&) {
    // The lease ends by itself.
  }
}

}  // namespace etcdboot::cluster
