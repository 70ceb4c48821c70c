#include "tests/simulation/etcd_state.hpp"

#include <fmt/core.h>

#include "lib/net/protobuf.hpp"

namespace etcdboot::sim {
namespace {

std::string json_urls(const net::Urls& urls) { return "[\"" + text::join(net::to_strings(urls), "\",\"") + "\"]"; }

void change_member(State& state, const Entry& entry) {
  auto* member = first_where(state.members, [&](const Member& each) { return each.id == entry.subject; });
  if (member == nullptr) return;
  if (entry.kind == Entry::Kind::promote) member->is_learner = false;
  if (entry.kind == Entry::Kind::update) member->peer_urls = net::parse_urls(entry.value);
  if (entry.kind != Entry::Kind::publish) return;
  member->name = entry.key;
  member->client_urls = net::parse_urls(entry.value);
}

}  // namespace

std::string join_urls(const net::Urls& urls) { return text::join(net::to_strings(urls), ","); }

std::uint64_t hash_of(std::string_view bytes) {
  std::uint64_t hash = 0xcbf29ce484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3U;
  return hash;
}

std::string Member::json() const {
  return fmt::format(R"({{"id":{},"peerURLs":{}{}{}{}}})", id, json_urls(peer_urls),
                     is_learner ? R"(,"isLearner":true)" : "", name.empty() ? "" : R"(,"name":")" + name + "\"",
                     client_urls.empty() ? "" : R"(,"clientURLs":)" + json_urls(client_urls));
}

std::string Event::record() const {
  return net::MessageWriter()
      .text(1, key)
      .number(3, stored.revision)
      .text(5, stored.value)
      .number(6, stored.lease)
      .bytes();
}

void State::apply(const Entry& entry, std::vector<Event>* events) {
  using Kind = Entry::Kind;
  const auto tell = [&](const std::string& key, const StoredValue& stored, bool is_delete = false) {
    if (events != nullptr) events->push_back({key, stored, is_delete});
  };
  switch (entry.kind) {
    case Kind::elected:
      if (history == 0) history = entry.subject;
      break;
    case Kind::refound:
      history = entry.subject;
      break;
    case Kind::base:
      *this = decode(entry.value);
      break;
    case Kind::write:
      // The database may have it already.
      if (!writes.test(entry.subject)) tell(fmt::format("{}{}", written_prefix, entry.subject), {"", ++revision});
      writes.set(entry.subject);
      break;
    case Kind::put:
      if (get(entry.key).revision == entry.subject)
        tell(entry.key, keys[entry.key] = {entry.value, ++revision, entry.number});
      break;
    case Kind::erase:
      if (keys.erase(entry.key) != 0) tell(entry.key, {"", ++revision}, true);
      break;
    case Kind::grant:
      leases[entry.subject] = entry.number;
      break;
    case Kind::revoke:
      leases.erase(entry.subject);
      std::erase_if(keys, [&](const auto& each) {
        if (each.second.lease == entry.subject) tell(each.first, {"", ++revision}, true);
        return each.second.lease == entry.subject;
      });
      break;
    case Kind::add:
      members.push_back({entry.subject, entry.key, net::parse_urls(entry.value), {}, entry.number != 0});
      members.back().as_added = members.back().json();
      break;
    case Kind::remove:
      std::erase_if(members, [&](const Member& member) { return member.id == entry.subject; });
      removed.insert(entry.subject);
      break;
    case Kind::promote:
    case Kind::update:
    case Kind::publish:
      change_member(*this, entry);
      break;
    case Kind::alarm:
      alarms.emplace(entry.subject, entry.number);
      break;
    case Kind::disarm:
      alarms.erase({entry.subject, entry.number});
      break;
    case Kind::version:
      minor = entry.subject;
      break;
    case Kind::downgrade:
      downgrade = entry.subject;
      break;
    case Kind::compact:
      compacted = std::max(compacted, entry.subject);
      break;
  }
}

const Member* State::find(Id id) const {
  return first_where(members, [&](const Member& member) { return member.id == id; });
}

bool State::is_voter(Id id) const {
  const auto* member = find(id);
  return member != nullptr && !member->is_learner;
}

std::size_t State::voters() const {
  return static_cast<std::size_t>(std::ranges::count(members, false, &Member::is_learner));
}

bool State::has_alarm(std::uint64_t type) const {
  return std::ranges::any_of(alarms, [&](const auto& alarm) { return alarm.second == type; });
}

StoredValue State::get(const std::string& key) const {
  const auto found = keys.find(key);
  return found == keys.end() ? StoredValue() : found->second;
}

std::string State::encode() const {
  using net::MessageWriter;
  auto bits = writes.to_string();
  bits.erase(0, bits.find('1'));
  auto all = MessageWriter().number(1, revision).number(2, minor).text(3, bits).number(7, downgrade).number(8, storage);
  all.number(9, history);
  for (const auto& [key, each] : keys)
    all.message(4, MessageWriter().text(1, key).text(2, each.value).number(3, each.revision).number(4, each.lease));
  for (const auto& [id, seconds] : leases) all.message(5, MessageWriter().number(1, id).number(2, seconds));
  for (const auto& [id, type] : alarms) all.message(6, MessageWriter().number(1, id).number(2, type));
  return all.bytes();
}

std::uint64_t State::history_in(const std::string& bytes) { return net::number_field(bytes, 9); }

State State::decode(const std::string& bytes) {
  const net::Message all(bytes);
  State state;
  state.revision = state.compacted = all.number(1);
  state.minor = all.number(2);
  state.downgrade = all.number(7);
  state.storage = all.number(8);
  state.writes = Writes(all.text(3));
  for (const auto& each : all.messages(4)) state.keys[each.text(1)] = {each.text(2), each.number(3), each.number(4)};
  for (const auto& each : all.messages(5)) state.leases[each.number(1)] = each.number(2);
  for (const auto& each : all.messages(6)) state.alarms.emplace(each.number(1), each.number(2));
  return state;
}

}  // namespace etcdboot::sim
