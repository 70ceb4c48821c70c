#include "lib/cluster/issued.hpp"

#include "lib/doc/json.hpp"

namespace etcdboot::cluster {
namespace {

constexpr std::string_view issued_prefix = "/etcdboot/certificates/";

std::string issued_key(const Issued& issued) { return std::string(issued_prefix) + issued.certificate.serial; }

std::optional<Issued> issued_in(const etcd::KeyValue& found) {
  return Issued::from_json(doc::parse_json(found.value).value_or(doc::Value()));
}

}  // namespace

Issued Issued::of(std::string name, std::string kind, std::string role, const std::string& pem) {
  return {std::move(name), std::move(kind), std::move(role), pki::certificates_only(pem),
          pki::Certificate::first_in(pem)};
}

IssuedList Issued::all_of(const std::string& name, const std::string& kind, const pki::Bundle& bundle) {
  IssuedList all;
  for (const auto role : pki::leaf_roles) {
    auto one = of(name, kind, pki::info(role).name, bundle[role].certificate);
    if (!one.pem.empty()) all.push_back(std::move(one));
  }
  return all;
}

doc::Value Issued::to_json() const {
  // The serial and the expiry date are for people who read the key with other tools.
  return doc::Value::map({{"format", 1},
                          {"name", name},
                          {"kind", kind},
                          {"role", role},
                          {"serial", certificate.serial},
                          {"expires", text::format_time(certificate.not_after)},
                          {"certificate", pem}});
}

std::optional<Issued> Issued::from_json(const doc::Value& json) {
  auto issued = of(json["name"].str(), json["kind"].str(), json["role"].str(), json["certificate"].str());
  return issued.pem.empty() || issued.certificate.is_ca ? std::nullopt : std::optional(std::move(issued));
}

IssuedList read_issued(etcd::Client& client, const std::string& authorities) {
  IssuedList all;
  for (const auto& [key, found] : client.get(etcd::Range::below(issued_prefix))) {
    auto issued = issued_in(found);
    if (issued && key == issued_key(*issued) && pki::is_signed_by(issued->pem, authorities))
      all.push_back(std::move(*issued));
  }
  return all;
}

void record_issued(etcd::Client& client, const IssuedList& issued) {
  for (const auto& each : issued) {
    const auto found = client.get(issued_key(each));
    if (const auto known = issued_in(found); !known || known->certificate.pem != each.certificate.pem)
      client.put_if(issued_key(each), found.revision, doc::to_json(each.to_json()));
  }
}

}  // namespace etcdboot::cluster
