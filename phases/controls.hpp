#pragma once

#include <optional>
#include <string>

#include "lib/text/strings.hpp"
#include "lib/text/units.hpp"

namespace etcdboot::phases {

/// How the user wants a command carried out, whichever it is.
struct Controls {
  bool dry_run = false;
  /// Every question is answered yes.
  bool force = false;
  std::optional<Duration> given_timeout = {};
  /// In lower case.
  Strings ignored_checks = {};

  /// How long a wait may go without progress.
  Duration timeout() const { return given_timeout.value_or(2min); }
  bool ignores(const std::string& check) const {
    // `all` is for the host's quirks. It lets no misspelt flag through to etcd, splits no cluster, and founds no empty
    // one in the place of one that is lost.
    const bool must_be_named = contains(Strings{"UnknownFlag", "WrongFounders", "BackupsExist", "BackupsEncrypted",
                                                "DataBelow", "OldVolume", "SecondCluster"},
                                        check);
    return contains(ignored_checks, text::lower(check)) || (contains(ignored_checks, "all") && !must_be_named);
  }
};

/// What every report of a command that can change something holds.
struct Outcome {
  /// In a dry run: whether the real run would.
  bool changed = false;
  bool dry_run = false;
};

}  // namespace etcdboot::phases
