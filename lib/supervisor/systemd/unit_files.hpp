#pragma once

#include <optional>
#include <string>

#include "lib/host/files.hpp"

namespace etcdboot::supervisor {

/// One unit on the disk: its file, its environment file, and the link that starts it at boot. Each change takes effect
/// by one rename.
class UnitFiles {
 public:
  UnitFiles(const host::Files& files, std::string path) : files_(files), path_(std::move(path)) {}

  std::string name() const;
  bool exists() const { return files_.exists(path_); }
  /// The definition, its variables included.
  std::optional<std::string> read() const;
  /// Also enables it, if it is for a target.
  void write(const std::string& text) const;
  /// Takes the unit away so that `bring_back` needs no free space.
  void put_aside() const;
  void bring_back() const;
  void remove() const;
  /// Removes what a kill may have left, and any environment file that the unit does not name.
  void remove_leftovers() const;

 private:
  std::string spare() const;
  std::string link() const;

  const host::Files& files_;
  std::string path_;
};

}  // namespace etcdboot::supervisor
