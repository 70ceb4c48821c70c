#pragma once

#include <string>

#include "lib/flags/version.hpp"
#include "lib/host/disk.hpp"
#include "lib/net/network.hpp"

/// What the simulator assumes of etcd, as checks that run against both the fake and the real one.
namespace etcdboot::sim {

/// Four places for an etcd, over plain HTTP.
class Rig {
 public:
  enum class Start { founder, joiner, forcing };

  virtual ~Rig() = default;

  virtual std::string host(std::size_t member) const = 0;
  /// Its `initial-cluster` is the first `size` members; for 0, only itself.
  virtual void start(std::size_t member, std::size_t size, Start how) = 0;
  virtual void kill(std::size_t member) = 0;
  virtual bool is_running(std::size_t member) = 0;
  virtual void wipe(std::size_t member) = 0;
  /// The first member's disk holds the data of all.
  virtual std::string data_dir(std::size_t member) = 0;

  net::Url client_url(std::size_t member) const { return {"http", host(member), 2379}; }
  net::Url peer_url(std::size_t member) const { return {"http", host(member), 2380}; }
  static std::string name(std::size_t member) { return "m" + std::to_string(member); }
};

/// These print each check that fails.
bool check_contract(Rig& rig, const net::Network& network, host::Disk& disk);
bool check_fake_contract(const flags::Version& version);
/// Starts `program` on 127.0.0.11 to 127.0.0.14, with its data below the working directory.
bool check_real_contract(const std::string& program);

}  // namespace etcdboot::sim
