#pragma once

#include <string>
#include <utility>
#include <vector>

#include "lib/host/system.hpp"
#include "lib/member/spec.hpp"
#include "lib/node/state.hpp"
#include "lib/render/inputs.hpp"

namespace etcdboot::supervisor {

using member::FlagChanges;

struct Adopted {
  node::OwnLayer layer;
  /// What it holds, for a notice.
  Strings summary;
  /// What no layer can keep.
  std::vector<Problem> losses;
};

/// How a supervisor writes a member down. Nothing here changes anything.
class Format {
 public:
  virtual ~Format() = default;

  /// The file that holds the installed definition. One that is yet to be installed has `Spec::file`.
  virtual std::string file() const = 0;
  /// For a message: where no definition was found.
  virtual std::string describe_absence() const { return file() + " is not there"; }

  /// Throws an Error that names `source` if the text defines no member.
  virtual member::Spec parse(const std::string& text, const std::string& source) const = 0;
  /// The definition as a dry run reports it.
  virtual doc::Value to_value(const member::Spec& member) const = 0;
  virtual member::Spec with_flags(const member::Spec& member, const FlagChanges& changes) const = 0;
  /// Whether both run the same, however they are spelled.
  virtual bool runs_alike(const member::Spec& a, const member::Spec& b) const = 0;
  /// The parts that differ, flags, variables and image apart. Secrets are masked.
  virtual std::vector<member::PartChange> other_differences(const member::Spec& a, const member::Spec& b) const = 0;
  /// The node layer that makes `inputs` render a member which etcdboot did not make.
  virtual Adopted adopt(const member::Spec& installed, const render::Inputs& inputs,
                        const host::Facts& facts) const = 0;
};

}  // namespace etcdboot::supervisor
