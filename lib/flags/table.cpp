#include "lib/flags/table.hpp"

#include "lib/flags/table_data.hpp"

namespace etcdboot::flags {
namespace {

std::string_view take_cell(std::string_view& text, char separator) {
  const auto cell = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(cell.size() + 1, text.size()));
  return cell == "-" ? "" : cell;
}

enum class TableKind { flags, gates };

void read_table(std::string_view table, TableKind kind, std::vector<Spec>& specs) {
  const bool gates = kind == TableKind::gates;
  take_cell(table, '\n');
  while (!table.empty()) {
    auto row = take_cell(table, '\n');
    auto& spec = specs.emplace_back();
    spec.name = std::string(gates ? gate_prefix : "").append(take_cell(row, '\t'));
    spec.type = gates ? "bool" : take_cell(row, '\t');
    if (!gates) spec.first_patches = take_cell(row, '\t');
    for (auto& state : spec.states) state = take_cell(row, '\t');
    if (!gates) spec.replacement = take_cell(row, '\t');
  }
}

// The first release of a minor that has the flag, if it has it at all.
Version first_in(const Spec& spec, int minor) {
  for (const auto& item : text::split(spec.first_patches, ',')) {
    if (const auto first = Version::parse(item); first && first->minor == minor) return *first;
  }
  return {minor, 0};
}

// The table also names successors that take other values; those are suggested, never substituted.
bool is_renamed(const Spec& spec) {
  return !spec.replacement.empty() && !contains(Strings{"discovery", "log-package-levels", "debug"}, spec.name);
}

}  // namespace

std::string_view Spec::state(const Version& version) const {
  if (version < first_in(*this, version.minor)) return "absent";
  return states.at(static_cast<std::size_t>(std::clamp(version.minor, oldest_minor, newest_minor) - oldest_minor));
}

bool Spec::exists_in(const Release& release) const { return !release || state(*release) != "absent"; }

std::string Spec::lifetime() const {
  Strings starts;
  int last = 0;
  for (int minor = oldest_minor; minor <= newest_minor; ++minor) {
    const auto first = first_in(*this, minor);
    if (!exists_in(first)) continue;
    if (last == 0 || first.patch > 0) starts.push_back(first.patch > 0 ? first.str() : first.series());
    last = minor;
  }
  const auto since = "from etcd " + text::join(starts, " and ");
  return last == newest_minor ? since + " on" : since + " until " + Version{last + 1}.series() + " removed it";
}

const std::vector<Spec>& all_specs() {
  static const auto specs = [] {
    std::vector<Spec> rows;
    rows.reserve(256);
    read_table(flags_tsv, TableKind::flags, rows);
    read_table(gates_tsv, TableKind::gates, rows);
    return rows;
  }();
  return specs;
}

const Spec* find_spec(std::string_view name) {
  return first_where(all_specs(), [&](const Spec& spec) { return spec.name == name; });
}

bool exists(std::string_view name, const Release& release) {
  const auto* spec = find_spec(name);
  return spec != nullptr && spec->exists_in(release);
}

Strings names_in(const Release& release) {
  Strings names;
  for (const auto& spec : all_specs()) {
    if (spec.exists_in(release)) names.push_back(spec.name);
  }
  return names;
}

std::string canonical(const std::string& name) {
  const auto* spec = find_spec(name);
  return spec != nullptr && is_renamed(*spec) ? std::string(spec->replacement) : name;
}

std::string translate(const std::string& name, const Release& release) {
  if (!release || find_spec(name) == nullptr) return name;
  // On 3.3 the old CA flags do not act quite as their successors do, so they are not translated.
  if (name.ends_with("ca-file") && exists(name, release)) return name;
  auto newest = canonical(name);
  if (exists(newest, release)) return newest;
  const auto* older = first_where(all_specs(), [&](const Spec& spec) {
    return spec.replacement == newest && is_renamed(spec) && spec.exists_in(release);
  });
  return older != nullptr ? older->name : name;
}

std::string variable_of(std::string_view flag) { return "ETCD_" + text::replace_all(text::upper(flag), "-", "_"); }

std::string flag_of(std::string_view variable) {
  if (!variable.starts_with("ETCD_")) return "";
  auto flag = text::replace_all(text::lower(variable.substr(5)), "_", "-");
  return variable_of(flag) == variable && find_spec(flag) != nullptr ? flag : "";
}

const Strings& bootstrap_flags() {
  static const Strings names{"initial-cluster", "discovery-srv", "discovery", "discovery-endpoints"};
  return names;
}

bool is_founding(std::string_view flag) {
  return flag == "name" || flag == "initial-cluster" || flag == "initial-cluster-state" ||
         (flag.starts_with("discovery") && !flag.starts_with("discovery-srv"));
}

static bool is_secret(std::string_view flag) {
  return flag == "discovery" || flag == "discovery-token" || flag == "discovery-user" || flag == "discovery-proxy" ||
         flag == "initial-cluster-token" || text::has(flag, "password");
}

std::string masked(std::string_view flag, std::string_view value) {
  return std::string(is_secret(flag) ? "(hidden)" : value);
}

std::string show(std::string_view flag, std::string_view value) {
  auto shown = masked(flag, value);
  if (shown.size() > 300) shown = shown.substr(0, 300) + "...";
  if (flag.starts_with(gate_prefix))
    return "feature-gates=" + std::string(flag.substr(gate_prefix.size())) + "=" + shown;
  return std::string(flag) + "=" + shown;
}

}  // namespace etcdboot::flags
