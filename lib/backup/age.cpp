#include "lib/backup/age.hpp"

namespace etcdboot::backup {
namespace {

Error age_is_missing() {
  return {Exit::failed, ProblemId::no_age, "snapshots are encrypted with the program age, which is not on PATH",
          "install it; Debian's package is age"};
}

// `explain` turns age's error message into the Error to throw.
Source output_of_age(host::System& system, const Strings& command, Duration stall,
                     std::function<Error(const std::string&)> explain) {
  // age finds its plugins by PATH, and they may need other variables.
  const std::shared_ptr child = system.start_program(command, system.variables());
  if (!child) throw age_is_missing();
  return [child, stall, explain = std::move(explain)](std::size_t size) {
    auto bytes = child->read(size, stall);
    if (bytes.size() == size) return bytes;
    const auto finished = child->ended(stall).value_or(host::Finished{1, "age does not exit"});
    if (finished.status == 0) return bytes;
    const auto line = text::replace_all(text::cut(finished.output, "\n").before, "age: error: ", "");
    throw explain(line.empty() ? "age exited with status " + std::to_string(finished.status) : line);
  };
}

}  // namespace

bool is_encrypted(const host::Files& files, const std::string& path) {
  const auto start = files.open(path)->read(0, 64);
  return start.starts_with("age-encryption.org/") || start.starts_with("-----BEGIN AGE ENCRYPTED FILE-----");
}

void require_age(host::System& system) {
  if (system.find_program("age").empty()) throw age_is_missing();
}

Source encrypted(host::System& system, const std::string& path, const Strings& recipients, Duration stall) {
  Strings command{"age", "--encrypt"};
  for (const auto& recipient : recipients) command.push_back("--recipient=" + recipient);
  command.push_back(path);
  return output_of_age(system, command, stall, [](const std::string& complaint) {
    return Error(Exit::failed, ProblemId::backup_recipients, "age cannot encrypt the snapshot: " + complaint,
                 "check etcd.local.backup.recipients");
  });
}

Source decrypted(host::System& system, const std::string& path, const std::string& identity_file,
                 const std::string& subject, Duration stall) {
  const auto explain = [=](const std::string& complaint) {
    if (!text::has(complaint, "identit") && !text::has(complaint, identity_file))
      return Error(Exit::failed, ProblemId::damaged_snapshot, subject + " is damaged: " + complaint,
                   "use another snapshot");
    // age may quote part of an identity file that it cannot parse, so its message is not repeated.
    const auto* cause = text::has(complaint, "no identity matched") ? "it was encrypted to other keys"
                                                                    : "that file holds no key that age can read";
    return Error(Exit::failed, ProblemId::wrong_identity,
                 "cannot decrypt " + subject + " with " + identity_file + ": " + cause,
                 "pass --identity with the private key of one of its recipients");
  };
  return output_of_age(system, {"age", "--decrypt", "--identity=" + identity_file, path}, stall, explain);
}

}  // namespace etcdboot::backup
