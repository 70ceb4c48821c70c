#pragma once

#include <functional>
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
  /// What the layer holds, for a notice.
  Strings summary;
  /// What no layer can keep.
  std::vector<Problem> losses;
};

/// Called only for a definition whose flags depend on the host's name or address.
using GetFacts = std::function<host::Facts()>;

/// Reads, compares and edits the definitions of one kind. Each function depends on its arguments alone, and reads
/// nothing from the host, so a plan may call it.
class Format {
 public:
  virtual ~Format() = default;

  /// Whether the text is meant as a definition of this kind. It need not be a valid one.
  virtual bool recognizes(const std::string& text) const = 0;
  /// Whether kubeadm has written the text, by the marks that tell its definitions from ours.
  virtual bool is_kubeadms(const std::string& /*text*/) const { return false; }
  /// Throws an Error that names `source` if the text defines no member.
  virtual member::Spec parse(const std::string& text, const std::string& source, const GetFacts& facts) const = 0;
  /// The definition as a dry run reports it.
  virtual doc::Value to_value(const member::Spec& member) const = 0;
  virtual member::Spec with_flags(const member::Spec& member, const FlagChanges& changes) const = 0;
  /// Whether both run the same, however they are spelled.
  virtual bool runs_alike(const member::Spec& a, const member::Spec& b) const = 0;
  /// The parts that differ, other than flags, variables and the image. Secrets are masked.
  virtual std::vector<member::PartChange> other_differences(const member::Spec& a, const member::Spec& b) const = 0;
  /// The node layer that makes `inputs` render a member which etcdboot did not make.
  virtual Adopted adopt(const member::Spec& installed, const render::Inputs& inputs,
                        const host::Facts& facts) const = 0;
};

}  // namespace etcdboot::supervisor
