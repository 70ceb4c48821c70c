#pragma once

#include <cstdint>
#include <initializer_list>
#include <vector>

#include "lib/text/units.hpp"

namespace etcdboot::sim {

/// SplitMix64. The standard library's distributions differ between its versions, and a seed must not.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    auto bits = state_ += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30U) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27U) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31U;
  }

  std::size_t below(std::size_t limit) { return next() % limit; }
  bool percent(std::size_t chance) { return below(100) < chance; }
  Duration between(Duration low, Duration high) {
    return low + Duration(below(static_cast<std::size_t>((high - low).count()) + 1));
  }

  template <class Item>
  Item pick(const std::vector<Item>& items) {
    return items[below(items.size())];
  }
  template <class Item>
  Item pick(std::initializer_list<Item> items) {
    return items.begin()[below(items.size())];
  }
  /// One of `items`, each as likely as its `weight`.
  template <class Items>
  const auto& weighted(const Items& items) {
    std::size_t total = 0;
    for (const auto& item : items) total += item.weight;
    auto item = items.begin();
    for (auto left = below(total); left >= item->weight; ++item) left -= item->weight;
    return *item;
  }

 private:
  std::uint64_t state_;
};

}  // namespace etcdboot::sim
