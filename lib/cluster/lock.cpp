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
  return Holder{json["node"].str(), json["work"].str(), json["pass"].truth()};
}

}  // namespace

std::optional<Holder> lock_holder(etcd::Client& client) {
  try {
    return holder_of(client.last_known_value(lock_key));
  } catch (const etcd::Failure&) {
    return std::nullopt;
  }
}

void free_abandoned_lock(etcd::Client& client, const std::string& node) {
  const auto key = client.get(lock_key);
  if (const auto holder = holder_of(key); holder && holder->node == node) client.revoke_lease(key.lease);
}

Lock::Lock(const etcd::Client& client, const Holder& holder, Events& events, Duration timeout, Duration pass_patience,
           const char* key)
    : key_(key), client_(client.at(client.endpoints())), renewer_(client.at(client.endpoints())) {
  auto& clock = client_.network().clock;
  const Deadline for_pass(clock, pass_patience - timeout);
  await(clock, events, timeout, [&]() -> std::optional<Pending> {
    try {
      return try_take(holder, for_pass);
    } catch (const etcd::Failure& failure) {
      if (!failure.is_passing() && failure.cause() != etcd::Cause::not_found) throw;
      return Pending{"the cluster to give its lock", 0, 0, failure.what(), "see `etcdboot status`",
                     ProblemId::lock_timeout};
    }
  });
  renewer_.use(client_.endpoints());
  renewal_ = clock.repeat(renewal_interval, [this] { renew(); });
}

std::optional<Pending> Lock::try_take(const Holder& holder, const Deadline& for_pass) {
  const auto key = client_.get(key_);
  Pending busy{std::string_view(key_) == lock_key ? "the cluster's lock" : "the lock for backups",
               1,
               key.revision,
               "",
               "run the command again when that work is done",
               ProblemId::lock_timeout};
  if (const auto other = holder_of(key); other && other->node != holder.node) {
    busy.what += ", which " + other->work + " holds";
    if (other->is_pass && !for_pass.has_passed()) {
      busy.step = 2;
      busy.amount = static_cast<std::uint64_t>(client_.network().clock.elapsed() / 1ms);
    }
    client_.network().clock.pause(75ms);
    return busy;
  }
  lease_ = client_.grant_lease(lease_life);
  auto value = doc::Value::map({{"format", 1}, {"node", holder.node}, {"work", holder.work}});
  if (holder.is_pass) value.slot("pass") = true;
  return client_.put_if(key_, key.revision, doc::to_json(value), lease_) ? std::nullopt : std::optional(busy);
}

void Lock::renew() {
  {
    const std::lock_guard guard(mutex_);
    renewer_.use(std::exchange(new_endpoints_, {}));
  }
  try {
    renewer_.renew_lease(lease_);
  } catch (const Error&) {
    // The next round tries again, and `confirm` tells if that came too late.
  }
}

void Lock::confirm() {
  // The renewal gives the step that follows a whole lease.
  const auto is_ours = [&] { return client_.renew_lease(lease_) && client_.get(key_).lease == lease_; };
  if (etcd::retrying(client_, 10s, is_ours)) return;
  throw Error(Exit::failed, ProblemId::lock_lost,
              "the cluster's lock was lost, as etcd could not be reached to renew it", "run the command again");
}

void Lock::use(const net::Urls& endpoints) {
  client_.use(endpoints);
  const std::lock_guard guard(mutex_);
  new_endpoints_ = endpoints;
}

Lock::~Lock() {
  const HoldCancellation hold(client_.network().clock.cancellation);
  renewal_.reset();
  try {
    client_.revoke_lease(lease_);
  } catch (const Error&) {
    // The lease ends by itself.
  }
}

}  // namespace etcdboot::cluster
