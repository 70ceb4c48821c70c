#include "lib/supervisor/any_format.hpp"

namespace etcdboot::supervisor {
namespace {

class AnyFormat : public Format {
 public:
  explicit AnyFormat(const std::vector<std::unique_ptr<Kind>>& kinds) : kinds_(kinds) {}

  bool recognizes(const std::string& text) const override { return kind_for(kinds_, text).format().recognizes(text); }

  bool is_kubeadms(const std::string& text) const override { return kind_for(kinds_, text).format().is_kubeadms(text); }
  member::Spec parse(const std::string& text, const std::string& source, const GetFacts& facts) const override {
    return kind_for(kinds_, text).format().parse(text, source, facts);
  }

  doc::Value to_value(const member::Spec& member) const override { return of(member).to_value(member); }

  member::Spec with_flags(const member::Spec& member, const FlagChanges& changes) const override {
    return of(member).with_flags(member, changes);
  }

  bool runs_alike(const member::Spec& a, const member::Spec& b) const override {
    return &of(a) == &of(b) && of(a).runs_alike(a, b);
  }

  std::vector<member::PartChange> other_differences(const member::Spec& a, const member::Spec& b) const override {
    return &of(a) == &of(b) ? of(a).other_differences(a, b) : std::vector<member::PartChange>();
  }

  Adopted adopt(const member::Spec& installed, const render::Inputs& inputs, const host::Facts& facts) const override {
    return of(installed).adopt(installed, inputs, facts);
  }

 private:
  const Format& of(const member::Spec& member) const { return kind_for(kinds_, member.text()).format(); }

  const std::vector<std::unique_ptr<Kind>>& kinds_;
};

}  // namespace

Kind& kind_for(const std::vector<std::unique_ptr<Kind>>& kinds, const std::string& text) {
  const auto* found = first_where(kinds, [&](const auto& kind) { return kind->format().recognizes(text); });
  return found != nullptr ? **found : *kinds.back();
}

std::unique_ptr<Format> make_any_format(const std::vector<std::unique_ptr<Kind>>& kinds) {
  return std::make_unique<AnyFormat>(kinds);
}

}  // namespace etcdboot::supervisor
