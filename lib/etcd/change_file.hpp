#pragma once

#include "lib/etcd/change.hpp"

/// A file of changes. After its first line come records: a letter, a size in 8 big-endian bytes, and a protobuf
/// message. `s` is random, so that the file's digest gives nothing away; `p` is a put and `d` a delete, each as etcd's
/// KeyValue with its revision; and `e` is the end.
namespace etcdboot::etcd {

/// What the file's end says.
struct ChangesEnd {
  /// The `RevisionDigest` of the revision before the first, or "".
  std::string follows = {};
  LeaseLives lease_lives = {};
};

class ChangeWriter {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit ChangeWriter(Sink sink);
  void add(const Change& change);
  void finish(const ChangesEnd& end);

 private:
  void add_record(char kind, std::string_view content);

  Sink sink_;
  std::string waiting_;
};

/// `source` gives the next so many bytes, and fewer only at the end. Throws an Error unless the file is whole.
ChangesEnd read_change_file(const std::function<std::string(std::size_t)>& source, const OnChange& visit);

}  // namespace etcdboot::etcd
