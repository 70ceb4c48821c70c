// /proc/net/route does not show a route's source, so the kernel is asked over netlink.
#include "lib/host/routes.hpp"

#include <linux/rtnetlink.h>
#include <net/if.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "lib/diag/descriptor.hpp"
#include "lib/diag/error.hpp"

namespace etcdboot::host {
namespace {

// Pads with zeros if `bytes` is too short.
template <class Record>
Record record_at(std::string_view bytes) {
  Record record{};
  if (!bytes.empty()) std::memcpy(&record, bytes.data(), std::min(sizeof record, bytes.size()));
  return record;
}

// Takes one message or attribute off `bytes`, and returns what follows its header. Each is padded to four bytes.
std::string_view take_record(std::string_view& bytes, std::size_t header, std::size_t length) {
  if (length < header || length > bytes.size()) throw Error("the kernel's list of routes is malformed");
  const auto body = bytes.substr(header, length - header);
  bytes.remove_prefix(std::min((length + 3) / 4 * 4, bytes.size()));
  return body;
}

void add_if_default(std::string_view message, std::multimap<std::uint32_t, Route>& by_metric) {
  const auto route = record_at<rtmsg>(message);
  if (route.rtm_dst_len != 0 || route.rtm_table != RT_TABLE_MAIN || route.rtm_type != RTN_UNICAST) return;
  take_record(message, sizeof route, sizeof route);
  std::map<unsigned, std::string_view> attributes;
  while (!message.empty()) {
    const auto attribute = record_at<rtattr>(message);
    attributes[attribute.rta_type] = take_record(message, sizeof attribute, attribute.rta_len);
  }
  const auto index = attributes.contains(RTA_OIF) ? record_at<int>(attributes[RTA_OIF])
                                                  : record_at<rtnexthop>(attributes[RTA_MULTIPATH]).rtnh_ifindex;
  std::array<char, IF_NAMESIZE> name{};
  ::if_indextoname(static_cast<unsigned>(index), name.data());
  by_metric.emplace(record_at<std::uint32_t>(attributes[RTA_PRIORITY]),
                    Route{name.data(), net::Ip::from_bytes(attributes[RTA_PREFSRC])});
}

}  // namespace

std::optional<Route> default_route(net::Family family) {
  struct {
    nlmsghdr header;
    rtmsg route;
  } request{};
  request.header = {sizeof request, RTM_GETROUTE, NLM_F_REQUEST | NLM_F_DUMP, 0, 0};
  request.route.rtm_family = family == net::Family::v6 ? AF_INET6 : AF_INET;
  const Descriptor socket(::socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
  if (!socket || ::send(socket.get(), &request, sizeof request, 0) < 0) throw system_failure("list this host's routes");
  std::multimap<std::uint32_t, Route> by_metric;
  for (std::string buffer(32768, '\0');;) {
    const auto size = TEMP_FAILURE_RETRY(::recv(socket.get(), buffer.data(), buffer.size(), 0));
    if (size <= 0) throw system_failure("list this host's routes");
    for (std::string_view rest(buffer.data(), static_cast<std::size_t>(size)); !rest.empty();) {
      const auto header = record_at<nlmsghdr>(rest);
      const auto message = take_record(rest, sizeof header, header.nlmsg_len);
      if (header.nlmsg_type != RTM_NEWROUTE)
        return by_metric.empty() ? std::nullopt : std::optional(by_metric.begin()->second);
      // A kernel without IPv6 answers with the other families' routes.
      if (record_at<rtmsg>(message).rtm_family == request.route.rtm_family) add_if_default(message, by_metric);
    }
  }
}

}  // namespace etcdboot::host
