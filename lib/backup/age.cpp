#include "lib/backup/age.hpp"

#include <array>

#include "lib/doc/decode.hpp"

namespace etcdboot::backup {
namespace {

Error age_is_missing() {
  return {Exit::failed, ProblemId::no_age, "snapshots are encrypted with the program age, which is not on PATH",
          "install it; Debian's package is age"};
}

// `explain` turns age's error message into the Error to throw.
Source output_of_age(host::System& system, const Strings& command, Source input, Duration stall,
                     std::function<Error(const std::string&)> explain) {
  // age finds its plugins by PATH, and they may need other variables.
  const std::shared_ptr child =
      system.start_program(command, system.variables(), [input = std::move(input)] { return input(piece_size / 8); });
  if (!child) throw age_is_missing();
  return [child, stall, explain = std::move(explain)](std::size_t size) {
    auto bytes = child->read(size, stall);
    if (bytes.size() == size) return bytes;
    const auto finished = child->ended(stall).value_or(host::Finished{1, "age does not exit"});
    if (finished.status == 0) return bytes;
    // Warnings may come before the error.
    const auto said = text::cut(finished.output, "age: error: ");
    const auto line = text::printable(text::cut(said.found ? said.after : said.before, "\n").before.substr(0, 300));
    throw explain(line.empty() ? "age exited with status " + std::to_string(finished.status) : line);
  };
}

// Every failure of age has the status 1, so only its words tell. These begin its messages about the file itself.
constexpr std::array words_of_damage{"failed to read header",
                                     "invalid header intro",
                                     "invalid armor",
                                     "invalid X25519 recipient",
                                     "failed to parse X25519 recipient",
                                     "bad header MAC",
                                     "failed to read nonce",
                                     "failed to decrypt and authenticate",
                                     "last chunk is empty",
                                     "trailing data after end",
                                     "unexpected EOF"};

Error explain_decryption(const std::string& complaint, const std::string& subject, const std::string& identity_file) {
  if (std::ranges::any_of(words_of_damage, [&](const char* words) { return complaint.starts_with(words); }))
    return {Exit::failed, ProblemId::damaged_snapshot, subject + " is damaged: " + complaint, "use another snapshot"};
  const auto failure = [&](const std::string& cause, const char* fix) {
    return Error(Exit::failed, ProblemId::wrong_identity,
                 "cannot decrypt " + subject + " with " + identity_file + ": " + cause, fix);
  };
  const auto* other_key = "pass --identity with the private key of one of its recipients";
  // age may quote part of an identity file that it cannot parse, so that message is not repeated.
  if (complaint.starts_with("reading ")) return failure("that file holds no key that age can read", other_key);
  if (complaint.starts_with("no identity matched")) return failure("it was encrypted to other keys", other_key);
  return failure("age says: " + complaint, "check the identity's passphrase, and any plugin that it needs");
}

}  // namespace

bool is_encrypted(std::string_view start) {
  return start.starts_with("age-encryption.org/") || start.starts_with("-----BEGIN AGE ENCRYPTED FILE-----");
}

void require_age(host::System& system) {
  if (system.find_program("age").empty()) throw age_is_missing();
}

Identity Identity::read(const host::Files& files, const std::string& typed) {
  constexpr std::size_t largest = 1U << 20U;
  const auto refusal = [](const std::string& why) {
    return Error(Exit::invalid, ProblemId::wrong_identity, "the file that --identity names " + why,
                 "name the file of a recipient's private key");
  };
  Identity identity{files.input_path(typed), ""};
  // What was typed may be the key itself.
  if (typed != "-" && !files.unrooted().exists(identity.file)) throw refusal("is not there");
  const auto bytes = files.read_input(typed, largest);
  if (bytes.size() > largest) throw refusal("is larger than 1 MB");
  // One that is under a passphrase may be binary.
  if (bytes.starts_with("age-encryption.org/")) return {identity.file, bytes};
  for (const auto& line : text::split(doc::decode_text(bytes, identity.file), '\n')) {
    if (!identity.content.empty() || !text::trim(line).empty()) identity.content += text::trim(line) + "\n";
  }
  return identity;
}

Identity Identity::unlocked(host::System& system, Duration stall) const {
  if (!is_encrypted(content)) return *this;
  const auto explain = [name = file](const std::string& complaint) {
    return Error(Exit::failed, ProblemId::wrong_identity, "cannot unlock " + name + ": age says: " + complaint,
                 "check the identity's passphrase");
  };
  return {file, output_of_age(system, {"age", "--decrypt"}, source_of_bytes(content), stall, explain)(content.size())};
}

Source encrypted(host::System& system, Source plain, const Strings& recipients, Duration stall) {
  Strings command{"age", "--encrypt"};
  for (const auto& recipient : recipients) command.push_back("--recipient=" + recipient);
  return output_of_age(system, command, std::move(plain), stall, [](const std::string& complaint) {
    return Error(Exit::failed, ProblemId::backup_recipients, "age cannot encrypt the backup: " + complaint,
                 "check etcd.local.backup.recipients");
  });
}

Source decrypted(host::System& system, const std::string& path, const Identity& identity, const std::string& subject,
                 Duration stall) {
  // An SSH key in PEM hides its public half under the passphrase too, and age looks for that beside the file.
  const auto file = text::has(identity.content, "Proc-Type: 4,ENCRYPTED") ? identity.file : "-";
  return output_of_age(
      system, {"age", "--decrypt", "--identity=" + file, path}, source_of_bytes(identity.content), stall,
      [subject, named = identity.file](const std::string& said) { return explain_decryption(said, subject, named); });
}

}  // namespace etcdboot::backup
