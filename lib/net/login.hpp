#pragma once

#include <mutex>
#include <string>
#include <utility>

namespace etcdboot::net {

/// A user's name and password, and the token that a server has given for them. All threads of a run share it.
class Login {
 public:
  /// Who has named the user: this run, or a file of the node's.
  enum class Owner { run, node };

  Login() = default;
  Login(std::string name, std::string password, Owner owner = Owner::run)
      : name_(std::move(name)), password_(std::move(password)), owner_(owner) {}

  /// Call it before any thread uses the login.
  void forget_if_nodes() {
    if (owner_ == Owner::node) name_.clear();
  }

  /// "" if there is no user.
  const std::string& name() const { return name_; }
  const std::string& password() const { return password_; }

  std::string token() const {
    const std::lock_guard guard(mutex_);
    return token_;
  }
  void keep(std::string token) {
    const std::lock_guard guard(mutex_);
    token_ = std::move(token);
  }

 private:
  std::string name_;
  std::string password_;
  Owner owner_ = Owner::run;
  mutable std::mutex mutex_;
  std::string token_;
};

}  // namespace etcdboot::net
