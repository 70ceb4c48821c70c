#pragma once

#include <optional>
#include <string>

#include "lib/diag/ids.hpp"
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
  bool ignores(ProblemId check, const std::string& suffix = "") const {
    using enum ProblemId;
    // `all` is for the host's quirks. It lets no misspelt flag through to etcd, splits no cluster, and founds no empty
    // one in the place of one that is lost.
    const bool must_be_named = contains(std::vector{unknown_flag, wrong_founders, backups_exist, backups_encrypted,
                                                    data_below, old_volume, second_cluster},
                                        check);
    return contains(ignored_checks, text::lower(name_of(check) + suffix)) ||
           (contains(ignored_checks, "all") && !must_be_named);
  }
};

/// What every report of a command that can change something holds.
struct Outcome {
  /// In a dry run: whether the real run would.
  bool changed = false;
  bool dry_run = false;
};

}  // namespace etcdboot::phases
