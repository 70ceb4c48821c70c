#include "lib/etcd/change_file.hpp"

#include <utility>

#include "lib/diag/error.hpp"
#include "lib/etcd/rows.hpp"
#include "lib/net/protobuf.hpp"

namespace etcdboot::etcd {
namespace {

constexpr std::string_view changes_line = "etcdboot changes, format 1\n";
constexpr std::size_t changes_piece = 256U << 10U;

/// Takes bytes from a source. Memory grows with what the source has, and not with what is asked for.
class ByteReader {
 public:
  explicit ByteReader(const std::function<std::string(std::size_t)>& source) : source_(source) {}

  /// Valid until the next call.
  std::string_view take(std::uint64_t size) {
    if (!has(size)) throw Error("it is cut short");
    return std::string_view(buffer_).substr(std::exchange(used_, used_ + size), size);
  }

  bool has(std::uint64_t size) {
    while (buffer_.size() - used_ < size) {
      const auto more = source_(changes_piece);
      if (more.empty()) return false;
      buffer_.erase(0, std::exchange(used_, 0)).append(more);
    }
    return true;
  }

 private:
  const std::function<std::string(std::size_t)>& source_;
  std::string buffer_;
  std::size_t used_ = 0;
};

ChangesEnd end_in(const net::Message& message) {
  ChangesEnd end{message.text(1)};
  for (const auto& lease : message.messages(2)) end.lease_lives[lease.number(1)] = lease.number(2);
  return end;
}

}  // namespace

ChangeWriter::ChangeWriter(Sink sink) : sink_(std::move(sink)), waiting_(changes_line) {
  add_record('s', pki::random_hex(16));
}

void ChangeWriter::add_record(char kind, std::string_view content) {
  waiting_.append(kind + big_endian(content.size())).append(content);
  if (waiting_.size() < changes_piece && kind != 'e') return;
  sink_(waiting_);
  waiting_.clear();
}

void ChangeWriter::add(const Change& change) {
  if (!change.is_delete) return add_record('p', change.record);
  add_record('d', net::MessageWriter().text(1, change.key()).number(3, change.revision).bytes());
}

void ChangeWriter::finish(const ChangesEnd& end) {
  auto message = net::MessageWriter().text(1, end.follows);
  for (const auto& [id, life] : end.lease_lives) message.message(2, net::MessageWriter().number(1, id).number(2, life));
  add_record('e', message.bytes());
}

ChangesEnd read_change_file(const std::function<std::string(std::size_t)>& source, const OnChange& visit) {
  ByteReader reader(source);
  if (reader.take(changes_line.size()) != changes_line)
    throw Error("it is no file of changes, or is from a newer etcdboot");
  for (Change last;;) {
    const char kind = reader.take(1).front();
    const auto content = reader.take(from_big_endian(reader.take(8)));
    if (kind == 's') continue;
    if (kind == 'e') {
      auto end = end_in(net::Message(std::string(content)));
      if (reader.has(1)) throw Error("it goes on after its end");
      return end;
    }
    const auto revision = net::number_field(content, 3);
    if ((kind != 'p' && kind != 'd') || revision == 0) throw Error("it has a record that is no change");
    const auto tombstone = kind == 'd' ? tombstone_of(content) : "";
    last = {revision, revision == last.revision ? last.position + 1 : 0};
    visit({last.revision, last.position, kind == 'd', kind == 'd' ? tombstone : content});
  }
}

}  // namespace etcdboot::etcd
