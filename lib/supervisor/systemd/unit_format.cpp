#include "lib/supervisor/systemd/unit_format.hpp"

#include "lib/member/secrets.hpp"
#include "lib/render/render.hpp"
#include "lib/supervisor/adopt_flags.hpp"
#include "lib/unit/unit.hpp"

namespace etcdboot::supervisor {
namespace {

using unit::Unit;

std::optional<std::string> shown_directive(const unit::Parts& parts, const std::string& key) {
  Strings values;
  for (const auto& each : parts.directives) {
    if (each.key == key) values.push_back(text::replace_all(each.value, "\n", " "));
  }
  if (values.empty()) return std::nullopt;
  const auto shown = text::join(values, " ");
  return key == "Environment" ? member::without_secrets(key, shown) : shown;
}

class UnitFormat : public Format {
 public:
  bool recognizes(const std::string& text) const override { return unit::is_unit(text); }

  member::Spec parse(const std::string& text, const std::string& source, const GetFacts& /*facts*/) const override {
    return Unit::parse(text, source);
  }

  doc::Value to_value(const member::Spec& member) const override {
    return doc::Value::map({{"kind", "Unit"}, {"file", unit::file}, {"text", member.text()}});
  }

  member::Spec with_flags(const member::Spec& member, const FlagChanges& changes) const override {
    return Unit::of(member).with_flags(changes);
  }

  bool runs_alike(const member::Spec& a, const member::Spec& b) const override {
    return Unit::of(a).parts() == Unit::of(b).parts();
  }

  std::vector<member::PartChange> other_differences(const member::Spec& a, const member::Spec& b) const override {
    const auto before = Unit::of(a).parts();
    const auto after = Unit::of(b).parts();
    Strings keys;
    for (const auto* parts : {&before, &after}) {
      for (const auto& each : parts->directives) add_once(keys, each.key);
    }
    std::vector<member::PartChange> changes;
    for (const auto& key : keys) {
      if (key != "ExecStart" && key != unit::version_key && before.words_of(key) != after.words_of(key))
        changes.push_back({key, shown_directive(before, key), shown_directive(after, key)});
    }
    return changes;
  }

  Adopted adopt(const member::Spec& installed, const render::Inputs& given, const host::Facts& facts) const override {
    Adopted adopted;
    auto inputs = given;
    const auto plain = [&] { return render::draft(inputs, facts).member(); };
    const auto cluster = adopt_certificates_dir(installed, plain());
    inputs.clusters.push_back(cluster);
    auto& etcd = inputs.nodes.emplace_back().etcd;
    etcd.binary.value = installed.program();
    etcd.user.value = Unit::of(installed).user();
    adopted.summary.push_back("the binary " + installed.program());
    if (etcd.user) adopted.summary.push_back("the user " + etcd.user.value);
    adopt_settings(installed, plain, etcd, adopted);
    add_adopted_source(cluster, inputs.nodes.back(), adopted);
    return adopted;
  }
};

}  // namespace

std::unique_ptr<Format> make_unit_format() { return std::make_unique<UnitFormat>(); }

}  // namespace etcdboot::supervisor
