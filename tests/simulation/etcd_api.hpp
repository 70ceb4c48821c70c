#pragma once

#include <string>

#include "lib/net/protobuf.hpp"
#include "tests/simulation/etcd.hpp"

/// What the fake etcd answers on its two ports.
namespace etcdboot::sim {

struct Answer {
  net::Response response = {};
  Duration takes = {};

  static Answer grpc(const net::MessageWriter& message);
  static Answer grpc_error(int code, const std::string& message);
  bool is_success() const;
};

/// `method` is such as `KV/Range`.
Answer answer_client(World& world, Etcd& etcd, const std::string& method, const net::Message& argument,
                     bool requires_leader);
Answer answer_http(World& world, const Etcd& etcd, const std::string& path, bool is_peer_port);

/// Whether a call can change the cluster.
bool is_change(const std::string& method, const net::Message& argument);

}  // namespace etcdboot::sim
