#include "lib/etcd/bolt_writer.hpp"

#include <utility>

#include "lib/diag/error.hpp"
#include "lib/etcd/bolt_format.hpp"

namespace etcdboot::etcd {
namespace {

// The two meta pages and the free list come first.
constexpr std::uint64_t free_list_page = 2;

template <class Number>
void put_number(std::string& bytes, std::uint64_t value) {
  const auto number = static_cast<Number>(value);
  bytes.append(reinterpret_cast<const char*>(&number), sizeof number);
}

std::string header_of_page(std::uint64_t id, std::uint64_t kind, std::size_t count = 0, std::uint64_t overflow = 0) {
  std::string header;
  put_number<std::uint64_t>(header, id);
  put_number<std::uint16_t>(header, kind);
  put_number<std::uint16_t>(header, count);
  put_number<std::uint32_t>(header, overflow);
  return header;
}

/// Writes trees bottom-up. A node is one page, or a run of pages.
class TreeWriter {
 public:
  TreeWriter(std::uint64_t page_size, const BoltWriter::Sink& sink) : page_size_(page_size), sink_(sink) {}

  std::uint64_t pages() const { return next_page_; }

  /// Returns the id of the root.
  std::uint64_t write(const BoltWriter::Entries& entries, bool holds_buckets) {
    holds_buckets_ = holds_buckets;
    std::string last_key;
    entries([&](std::string_view key, std::string_view value) {
      if (key <= last_key) throw Error("the database's keys are out of order");
      last_key = key;
      if (is_full_for(key.size() + value.size())) end_node(bolt::leaf);
      add(key, value, 0);
    });
    end_node(bolt::leaf);
    while (level_.size() > 1) {
      const auto children = std::exchange(level_, {});
      for (const auto& child : children) {
        // bbolt needs two children in each branch.
        if (elements_.size() >= 2 && &child != &children.back() && is_full_for(child.first_key.size()))
          end_node(bolt::branch);
        add(child.first_key, "", child.page);
      }
      end_node(bolt::branch);
    }
    return std::exchange(level_, {}).front().page;
  }

 private:
  struct Element {
    std::size_t key_size;
    std::size_t value_size;
    std::uint64_t child;
  };
  struct Node {
    std::string first_key;
    std::uint64_t page;
  };

  std::uint64_t used() const { return bolt::page_header + elements_.size() * bolt::element_size + data_.size(); }
  std::uint64_t room() const { return (used() + page_size_ - 1) / page_size_ * page_size_; }

  // A node takes more pages until it wastes at most a tenth. Otherwise a value of 2 kB would take a page of 4 kB.
  bool is_full_for(std::size_t size) const {
    return !elements_.empty() && used() + bolt::element_size + size > room() && room() - used() <= room() / 10;
  }

  void add(std::string_view key, std::string_view value, std::uint64_t child) {
    elements_.push_back({key.size(), value.size(), child});
    data_.append(key).append(value);
  }

  void end_node(std::uint64_t kind) {
    level_.push_back({elements_.empty() ? "" : data_.substr(0, elements_.front().key_size), next_page_});
    if (sink_) {
      sink_(header_of_page(next_page_, kind, elements_.size(), room() / page_size_ - 1) + elements_as(kind));
      sink_(data_);
      sink_(std::string(room() - used(), '\0'));
    }
    next_page_ += room() / page_size_;
    elements_.clear();
    data_.clear();
  }

  // Each element has the distance from itself to its key.
  std::string elements_as(std::uint64_t kind) const {
    std::string bytes;
    auto distance = elements_.size() * bolt::element_size;
    for (const auto& each : elements_) {
      if (kind == bolt::leaf) put_number<std::uint32_t>(bytes, holds_buckets_ ? bolt::bucket_flag : 0);
      put_number<std::uint32_t>(bytes, distance);
      put_number<std::uint32_t>(bytes, each.key_size);
      if (kind == bolt::leaf) put_number<std::uint32_t>(bytes, each.value_size);
      if (kind == bolt::branch) put_number<std::uint64_t>(bytes, each.child);
      distance = distance - bolt::element_size + each.key_size + each.value_size;
    }
    return bytes;
  }

  std::uint64_t page_size_;
  const BoltWriter::Sink& sink_;
  std::uint64_t next_page_ = free_list_page + 1;
  bool holds_buckets_ = false;
  /// The node that is being filled.
  std::vector<Element> elements_;
  std::string data_;
  /// The nodes that have no parent yet.
  std::vector<Node> level_;
};

}  // namespace

BoltWriter::BoltWriter(std::map<std::string, Entries> buckets, std::uint64_t page_size)
    : buckets_(std::move(buckets)), page_size_(page_size), layout_(write_trees({})) {}

BoltWriter::Layout BoltWriter::write_trees(const Sink& sink) const {
  TreeWriter trees(page_size_, sink);
  // A bucket is its root's id, and a sequence number that etcd does not use.
  std::map<std::string, std::string> roots;
  for (const auto& [name, entries] : buckets_) {
    put_number<std::uint64_t>(roots[name], trees.write(entries, false));
    put_number<std::uint64_t>(roots[name], 0);
  }
  const auto root = trees.write(entries_of(roots), true);
  return {root, trees.pages()};
}

void BoltWriter::write(const Sink& sink) const {
  const auto write_page = [&](std::string page) {
    page.resize(page_size_);
    sink(page);
  };
  for (const std::uint64_t id : {0U, 1U}) {
    auto page = header_of_page(id, bolt::meta);
    for (const auto each : {bolt::magic, bolt::version, page_size_, std::uint64_t{0}})
      put_number<std::uint32_t>(page, each);
    for (const auto each : {layout_.root, std::uint64_t{0}, free_list_page, layout_.pages, id})
      put_number<std::uint64_t>(page, each);
    put_number<std::uint64_t>(page, bolt::checksum(std::string_view(page).substr(bolt::page_header)));
    write_page(page);
  }
  write_page(header_of_page(free_list_page, bolt::free_list));
  write_trees(sink);
}

BoltWriter::Entries entries_of(const std::map<std::string, std::string>& values) {
  return [&values](const Bolt::Visitor& visit) {
    for (const auto& [key, value] : values) visit(key, value);
  };
}

}  // namespace etcdboot::etcd
