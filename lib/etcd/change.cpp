#include "lib/etcd/change.hpp"

#include <unordered_map>

#include "lib/net/protobuf.hpp"

namespace etcdboot::etcd {

std::string_view Change::key() const { return net::text_field(record, 1); }
std::uint64_t Change::created() const { return net::number_field(record, 2); }
std::string_view Change::value() const { return net::text_field(record, 5); }
std::uint64_t Change::lease() const { return net::number_field(record, 6); }

std::string tombstone_of(std::string_view record) {
  return net::MessageWriter().text(1, net::text_field(record, 1)).bytes();
}

Changes only_live(Changes all) {
  std::unordered_map<std::string, std::size_t> last_put;
  std::size_t count = 0;
  all([&](const Change& change) {
    std::string key(change.key());
    if (change.is_delete) last_put.erase(key);
    if (!change.is_delete) last_put[std::move(key)] = count;
    ++count;
  });
  std::vector<bool> is_live(count);
  for (const auto& [key, number] : last_put) is_live[number] = true;
  return [all = std::move(all), is_live = std::move(is_live)](const OnChange& visit) {
    std::size_t number = 0;
    all([&](const Change& change) {
      if (is_live.at(number++)) visit(change);
    });
  };
}

void RevisionDigest::add(const Change& change) {
  if (change.revision != revision_) return;
  hash_.add(std::to_string(change.record.size()) + (change.is_delete ? "-" : "+"));
  hash_.add(change.record);
  is_empty_ = false;
}

}  // namespace etcdboot::etcd
