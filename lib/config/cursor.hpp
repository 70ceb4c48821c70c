#pragma once

#include <string>
#include <vector>

#include "lib/config/types.hpp"

namespace etcdboot::config {

/// A place in a document. Reading through it reports a wrong shape, a repeated key or a control character with the
/// field's path and line, and then yields nothing, so that reading goes on and all problems are found together.
class Cursor {
 public:
  Cursor(const doc::Value& value, Origin origin, std::string path, Diagnostics& diagnostics);

  const doc::Value& value() const { return *value_; }
  const Origin& origin() const { return origin_; }
  const std::string& path() const { return path_; }
  Diagnostics& diagnostics() const { return *diagnostics_; }

  /// The place that a dotted path leads to; null if it is missing.
  Cursor operator[](std::string_view dotted) const;
  Cursor enter(const doc::Entry& entry) const;
  std::vector<Cursor> items() const;

  /// The scalar here, untrimmed.
  Field verbatim() const;
  /// The scalar here, trimmed. It must be one printable line.
  Field field() const;
  Fields fields() const;
  bool truth() const;

  /// Refuses each key of this map that is not `known`.
  void refuse_unknown(const Strings& known) const;
  /// Warns of each key that looks like a typo for one of `read`, and is not among kubeadm's `others`.
  void warn_of_near_misses(const Strings& read, const Strings& others = {}) const;
  void refuse(const std::string& what, const std::string& fix) const;

 private:
  Cursor child(const std::string& key) const;
  /// If the root has no line number, nothing below it gets one.
  Origin at_line(int line) const { return {origin_.source, origin_.line > 0 ? line : 0}; }

  const doc::Value* value_;
  Origin origin_;
  std::string path_;
  Diagnostics* diagnostics_;
};

}  // namespace etcdboot::config
