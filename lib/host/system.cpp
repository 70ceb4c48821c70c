#include "lib/host/system.hpp"

#include <ifaddrs.h>
#include <linux/if_addr.h>
#include <net/if.h>
#include <sys/utsname.h>

#include <bit>
#include <memory>

#include "lib/diag/error.hpp"
#include "lib/host/files.hpp"
#include "lib/host/process.hpp"
#include "lib/host/routes.hpp"
#include "lib/host/socket.hpp"
#include "lib/text/encoding.hpp"

namespace etcdboot::host {
namespace {

// The rows of a table in /proc that have at least `columns` columns.
std::vector<Strings> read_table(const std::string& path, std::size_t columns) {
  std::vector<Strings> rows;
  for (const auto& line : text::split(Files(real_disk()).read(path).value_or(""), '\n')) {
    if (auto row = text::words(line); row.size() >= columns) rows.push_back(std::move(row));
  }
  return rows;
}

// IPv6 privacy addresses change daily, and the kernel itself avoids a deprecated one.
std::vector<net::Ip> temporary_addresses() {
  std::vector<net::Ip> addresses;
  for (const auto& row : read_table("/proc/net/if_inet6", 6)) {
    const auto ip = net::Ip::from_bytes(text::from_hex(row[0]).value_or(""));
    const auto state = text::parse_unsigned(row[4], 16).value_or(0);
    if (ip && (state & (IFA_F_TEMPORARY | IFA_F_DEPRECATED | IFA_F_DADFAILED)) != 0) addresses.push_back(*ip);
  }
  return addresses;
}

// A routed host keeps its address on `lo`, and its links have none but link-local ones.
std::optional<net::Ip> default_address(const Facts& facts, net::Family family) {
  const auto route = default_route(family);
  if (!route) return std::nullopt;
  if (route->source && route->source->is_routable()) return route->source;
  const auto on_link = facts.address_on(route->interface, family);
  return on_link ? on_link : facts.address_on("lo", family);
}

unsigned prefix_length(const sockaddr* mask) {
  unsigned length = 0;
  const auto ip = net::Ip::from_socket_address(mask);
  for (const char byte : ip ? ip->bytes() : "")
    length += static_cast<unsigned>(std::popcount(static_cast<unsigned char>(byte)));
  return length;
}

// /proc/net/tcp prints an address as 32-bit words in the machine's byte order.
std::optional<net::Ip> parse_kernel_address(const std::string& hex) {
  auto bytes = text::from_hex(hex).value_or("");
  for (auto word = bytes.begin(); std::endian::native == std::endian::little && bytes.end() - word >= 4; word += 4) {
    std::reverse(word, word + 4);
  }
  return net::Ip::from_bytes(bytes);
}

Facts inspect() {
  utsname system{};
  ::uname(&system);
  Facts facts{system.nodename};
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw system_failure("list this host's addresses");
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
  const auto temporary = temporary_addresses();
  for (const auto family : {net::Family::v4, net::Family::v6}) {
    for (const auto* each = first; each != nullptr; each = each->ifa_next) {
      const auto ip = each->ifa_addr != nullptr ? net::Ip::from_socket_address(each->ifa_addr) : std::nullopt;
      if (!ip || ip->family() != family || (each->ifa_flags & IFF_UP) == 0) continue;
      facts.subnets.push_back({*ip, prefix_length(each->ifa_netmask)});
      // An IPv4 address may be listed under a label, such as eth0:1.
      if (ip->is_routable() && !contains(temporary, *ip))
        facts.interfaces[text::cut(each->ifa_name, ":").before].push_back(facts.subnets.back());
    }
    if (!facts.default_address) facts.default_address = default_address(facts, family);
  }
  for (const auto& row : read_table("/proc/self/mounts", 2))
    facts.mount_points.push_back(text::replace_all(row[1], "\\040", " "));
  return facts;
}

std::vector<Inbound> connections_to(std::uint16_t port) {
  std::vector<Inbound> connections;
  for (const auto* table : {"/proc/net/tcp", "/proc/net/tcp6"}) {
    for (const auto& row : read_table(table, 10)) {
      const bool established = row[3] == "01";
      if (!established || text::parse_unsigned(text::cut(row[1], ":").after, 16) != port) continue;
      const auto from = parse_kernel_address(text::cut(row[2], ":").before);
      const auto socket = text::parse_unsigned(row[9]).value_or(0);
      if (from && socket != 0) connections.push_back({*from, socket});
    }
  }
  return connections;
}

class RealSystem : public System {
 public:
  Facts facts() override { return inspect(); }
  bool is_root() override { return ::geteuid() == 0; }
  std::optional<net::Ip> source_towards(const net::Ip& target) override { return host::source_towards(target); }
  std::string bind_fault(const net::Url& listener) override { return host::bind_fault(listener); }
  std::vector<Inbound> inbound_connections(std::uint16_t port) override { return connections_to(port); }
  std::vector<Process> processes(const std::function<bool(const std::string&)>& is_wanted) override {
    return find_processes(is_wanted);
  }
  bool started_after(int process, const std::string& path) override { return host::started_after(process, path); }
  std::optional<Finished> run_program(const Strings& command, const Strings& variables) override {
    return host::run_program(command, variables);
  }
  std::unique_ptr<Child> start_program(const Strings& command, const Strings& variables, Input input) override {
    return host::start_program(command, variables, std::move(input));
  }
  std::string find_program(const std::string& name) override { return host::find_program(name); }

  Strings variables() override {
    Strings all;
    for (auto** each = environ; *each != nullptr; ++each) all.emplace_back(*each);
    return all;
  }
  void set_variable(const std::string& name, const std::string& value) override {
    value.empty() ? ::unsetenv(name.c_str()) : ::setenv(name.c_str(), value.c_str(), 1);
  }
};

}  // namespace

bool Facts::has(const net::Ip& ip) const {
  return first_where(subnets, [&](const net::Subnet& subnet) { return subnet.address == ip; }) != nullptr;
}

std::optional<net::Ip> Facts::address_on(const std::string& interface, net::Family family) const {
  const auto found = interfaces.find(interface);
  if (found == interfaces.end()) return std::nullopt;
  const auto* first =
      first_where(found->second, [&](const net::Subnet& each) { return each.address.family() == family; });
  return first != nullptr ? std::optional(first->address) : std::nullopt;
}

std::string System::variable(const std::string& name) {
  for (const auto& each : variables()) {
    if (each.starts_with(name + "=")) return each.substr(name.size() + 1);
  }
  return "";
}

System& real_system() {
  static RealSystem instance;
  return instance;
}

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace etcdboot::host
