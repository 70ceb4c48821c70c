#include "lib/etcd/bolt.hpp"

#include <cstring>

#include "lib/diag/error.hpp"
#include "lib/etcd/bolt_format.hpp"

namespace etcdboot::etcd {
namespace {

using bolt::element_size;
using bolt::meta_size;
using bolt::page_header;

constexpr std::uint64_t smallest_page = 512;

Error damaged() { return Error("it is not a whole etcd database"); }

std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw damaged();
  return bytes.substr(offset, size);
}

template <class Number>
std::uint64_t number_at(std::string_view bytes, std::uint64_t offset) {
  Number number{};
  std::memcpy(&number, slice(bytes, offset, sizeof number).data(), sizeof number);
  return number;
}

bool is_valid_meta(std::string_view page) {
  return number_at<std::uint32_t>(page, 16) == bolt::magic &&
         number_at<std::uint64_t>(page, 72) == bolt::checksum(slice(page, page_header, 56));
}

std::string_view key_in_branch(std::string_view page, std::uint64_t element) {
  return slice(page, element + number_at<std::uint32_t>(page, element), number_at<std::uint32_t>(page, element + 4));
}

}  // namespace

std::optional<std::uint64_t> size_of_database(std::string_view start) {
  if (start.size() < meta_size || !is_valid_meta(start)) return std::nullopt;
  const auto page_size = number_at<std::uint32_t>(start, 24);
  const auto pages = number_at<std::uint64_t>(start, 56);
  // bbolt maps at most 256 TB.
  return page_size >= smallest_page && pages <= (1ULL << 48U) / page_size ? std::optional(pages * page_size)
                                                                          : std::nullopt;
}

Bolt::Bolt(const host::Files& files, const std::string& path) : file_(files.open(path)), size_(file_->size()) {
  const auto page_size = [](const std::string& page) { return number_at<std::uint32_t>(page, 24); };
  const auto transaction = [](const std::string& page) { return number_at<std::uint64_t>(page, 64); };
  auto meta = read(0, meta_size);
  page_size_ = page_size(meta);
  // If the first meta page is damaged, the second is looked for at each page size. `read` throws at the file's end.
  for (auto size = smallest_page; !is_valid_meta(meta) || page_size(meta) != page_size_; size *= 2) {
    meta = read(size, meta_size);
    page_size_ = size;
  }
  if (page_size_ < smallest_page) throw damaged();
  const auto second = read(page_size_, meta_size);
  if (is_valid_meta(second) && transaction(second) > transaction(meta)) meta = second;
  if (number_at<std::uint64_t>(meta, 56) > size_ / page_size_) throw damaged();
  root_ = number_at<std::uint64_t>(meta, 32);
}

std::string Bolt::read(std::uint64_t offset, std::uint64_t size) const {
  constexpr std::uint64_t largest_page = 1U << 30U;
  if (offset > size_ || size > size_ - offset || size > largest_page) throw damaged();
  auto bytes = file_->read(offset, size);
  if (bytes.size() != size) throw damaged();
  return bytes;
}

// A valid tree has each page once, so reading more than the file holds means a cycle.
std::string Bolt::read_page(std::uint64_t id, std::uint64_t& budget) const {
  if (id > size_ / page_size_) throw damaged();
  auto page = read(id * page_size_, page_size_);
  const auto size = (number_at<std::uint32_t>(page, 12) + 1) * page_size_;
  if (size > budget) throw damaged();
  budget -= size;
  return size == page_size_ ? page : read(id * page_size_, size);
}

void Bolt::walk(std::string_view page, int depth, std::uint64_t& budget, const Visitor& visit,
                std::string_view from) const {
  const auto kind = number_at<std::uint16_t>(page, 8);
  if ((kind != bolt::branch && kind != bolt::leaf) || depth > 64) throw damaged();
  const auto count = number_at<std::uint16_t>(page, 10);
  // A leaf's keys and values follow its elements in turn. If they could overlap, a small page could hold any amount.
  auto used = page_header + count * element_size;
  for (std::uint64_t i = 0; i < count; ++i) {
    const auto element = page_header + i * element_size;
    if (kind == bolt::branch) {
      if (from.empty() || i + 1 == count || key_in_branch(page, element + element_size) > from)
        walk(read_page(number_at<std::uint64_t>(page, element + 8), budget), depth + 1, budget, visit, from);
      continue;
    }
    const auto start = element + number_at<std::uint32_t>(page, element + 4);
    const auto key = slice(page, start, number_at<std::uint32_t>(page, element + 8));
    const auto value = slice(page, start + key.size(), number_at<std::uint32_t>(page, element + 12));
    if (start < used) throw damaged();
    used = start + key.size() + value.size();
    visit(key, value);
  }
}

void Bolt::walk_buckets(std::optional<std::string_view> only, const Visitor& visit, std::string_view from) const {
  auto budget = size_;
  walk(read_page(root_, budget), 0, budget, [&](std::string_view name, std::string_view value) {
    if (only && name != *only) return;
    // A bucket is its root page's id and a sequence number. A small one has id 0, and its page follows inline.
    const auto root = number_at<std::uint64_t>(value, 0);
    walk(root != 0 ? read_page(root, budget) : std::string(slice(value, 16, value.size() - 16)), 0, budget, visit,
         from);
  });
}

void Bolt::for_each(std::string_view bucket, const Visitor& visit, std::string_view from) const {
  walk_buckets(bucket, visit, from);
}

std::string Bolt::value(std::string_view bucket, std::string_view key) const {
  std::string found;
  for_each(bucket, [&](std::string_view name, std::string_view value) {
    if (name == key) found = value;
  });
  return found;
}

Strings Bolt::buckets() const {
  Strings names;
  auto budget = size_;
  walk(read_page(root_, budget), 0, budget,
       [&](std::string_view name, std::string_view /*bucket*/) { names.emplace_back(name); });
  return names;
}

void Bolt::check() const {
  walk_buckets(std::nullopt, [](std::string_view /*key*/, std::string_view /*value*/) {});
}

}  // namespace etcdboot::etcd
