#include "lib/backup/s3.hpp"

#include <fmt/core.h>

#include <atomic>

#include "lib/backup/s3_client.hpp"

namespace etcdboot::backup {
namespace {

// Each part that is being sent is held in memory. S3 takes at most 10,000 parts.
constexpr std::size_t parts_at_once = 3;
constexpr std::uint64_t least_part_size = 8U << 20U;
constexpr std::uint64_t most_parts = 9000;
// A page of a listing has up to 1,000 names.
constexpr std::size_t most_pages = 1000;

/// The parts of one multipart upload, which several threads take in turn.
class Parts {
 public:
  Parts(const Source& source, std::size_t size) : source_(source), size_(size) {}

  /// Sends parts until there is none left, or another thread has failed.
  void send_some(S3Client& client, const std::string& key, const std::string& upload) {
    try {
      const auto http = client.connect();
      while (const auto part = next()) {
        const Fields query{{"partNumber", std::to_string(part->first)}, {"uploadId", upload}};
        auto tag = client.send(*http, {"upload", "PUT", key, query, part->second}).headers["etag"];
        const std::lock_guard lock(mutex_);
        tags_[part->first] = std::move(tag);
      }
    } catch (const Error&) {
      is_over_ = true;
      throw;
    }
  }

  /// The request body that joins the parts into one object.
  std::string manifest() const {
    std::string xml;
    for (const auto& [number, tag] : tags_) {
      xml += fmt::format("<Part><PartNumber>{}</PartNumber><ETag>{}</ETag></Part>", number,
                         text::replace_all(text::replace_all(tag, "&", "&amp;"), "<", "&lt;"));
    }
    return "<CompleteMultipartUpload>" + xml + "</CompleteMultipartUpload>";
  }

 private:
  std::optional<std::pair<int, std::string>> next() {
    const std::lock_guard lock(mutex_);
    auto bytes = is_over_ ? "" : source_(size_);
    if (bytes.size() < size_) is_over_ = true;
    return bytes.empty() ? std::nullopt : std::optional(std::pair(++count_, std::move(bytes)));
  }

  const Source& source_;
  std::size_t size_;
  std::mutex mutex_;
  std::atomic<bool> is_over_ = false;
  int count_ = 0;
  std::map<int, std::string> tags_;
};

class Bucket : public Store {
 public:
  Bucket(const Settings& settings, const host::Files& files, host::System& system, const net::Network& network,
         Duration stall)
      : prefix_(settings.prefix), clock_(network.clock), client_(settings, files, system, network, stall) {}

  void put(const Snapshot& snapshot, const Source& source) override {
    const auto key = prefix_ + snapshot.name();
    if (snapshot.size >= least_part_size)
      return put_in_parts(key, source, std::max(least_part_size, snapshot.size / most_parts));
    std::string whole;
    for (std::string more; !(more = source(least_part_size)).empty();) whole += more;
    client_.send(*http_, {"upload", "PUT", key, {}, whole});
  }

  void get(const Snapshot& snapshot, const Sink& sink) override {
    std::uint64_t received = 0;
    // A store that ignores ranges, and cuts each transfer, could fill the disk.
    const Sink bounded = [&](std::string_view bytes) {
      if ((received += bytes.size()) > snapshot.size)
        throw Error(Exit::failed, ProblemId::backup_failed,
                    "the store sends more of " + snapshot.name() + " than it has listed", "run the command again");
      sink(bytes);
    };
    client_.send(*http_, {"download", "GET", prefix_ + snapshot.name(), {}, {}, bounded});
  }

  void remove(const Snapshot& snapshot) override {
    client_.send(*http_, {"delete", "DELETE", prefix_ + snapshot.name()});
  }

  // Reading one page is enough, since each backup calls this again.
  void drop_unfinished(const std::function<bool(const Snapshot&)>& is_dead) override {
    const Fields query{{"uploads", ""}, {"prefix", prefix_ + name_prefix}};
    const auto page =
        client_.ask(*http_, {"list the unfinished uploads of", "GET", "", query}, "ListMultipartUploadsResult");
    for (const auto& entry : page.entries()) {
      const auto snapshot = Snapshot::parse(name_in(entry.value));
      if (snapshot && is_dead(*snapshot)) abort(prefix_ + snapshot->name(), entry.value["UploadId"].str());
    }
  }

 private:
  /// The name of an entry in a listing; "" if the entry is outside the prefix.
  std::string name_in(const doc::Value& entry) const {
    const auto& key = entry["Key"].str();
    return key.starts_with(prefix_) ? key.substr(prefix_.size()) : "";
  }

  std::map<std::string, std::uint64_t> sizes() override {
    std::map<std::string, std::uint64_t> found;
    Fields query{{"list-type", "2"}, {"prefix", prefix_ + name_prefix}, {"delimiter", "/"}};
    for (Strings tokens{""};;) {
      const auto page = client_.ask(*http_, {"list", "GET", "", query}, "ListBucketResult");
      for (const auto& entry : page.entries()) {
        if (entry.key == "Contents")
          found[name_in(entry.value)] = text::parse_unsigned(entry.value["Size"].str()).value_or(0);
      }
      if (!page["IsTruncated"].truth()) return found;
      const auto& token = page["NextContinuationToken"].str();
      if (contains(tokens, token))
        throw Error(Exit::failed, ProblemId::backup_failed, "the store's listing is cut short, and has no next page",
                    "use a store that has ListObjectsV2");
      if (tokens.size() >= most_pages)
        throw Error(Exit::failed, ProblemId::backup_failed,
                    fmt::format("the store's listing goes on after {} pages", most_pages),
                    "give the snapshots a prefix of their own, in a store that has ListObjectsV2");
      query["continuation-token"] = tokens.emplace_back(token);
    }
  }

  void put_in_parts(const std::string& key, const Source& source, std::size_t part_size) {
    const auto begun =
        client_.ask(*http_, {"upload", "POST", key, Fields{{"uploads", ""}}}, "InitiateMultipartUploadResult");
    const auto& upload = begun["UploadId"].str();
    // Without an id, a store may take each part for the whole object.
    if (upload.empty())
      throw Error(Exit::failed, ProblemId::backup_failed,
                  "the store has begun an upload in parts, and gives no id for it",
                  "use a store that has multipart uploads");
    try {
      Parts parts(source, part_size);
      clock_.run_together(std::vector<Clock::Task>(parts_at_once, [&] { parts.send_some(client_, key, upload); }));
      complete(key, upload, parts.manifest());
    } catch (const Error&) {
      try {
        const HoldCancellation hold(clock_.cancellation);
        abort(key, upload);
      } catch (const Error&) {
        // The upload's parts show in no listing, and a later backup deletes them.
      }
      throw;
    }
  }

  void complete(const std::string& key, const std::string& upload, const std::string& manifest) {
    const Fields query{{"uploadId", upload}};
    try {
      client_.ask(*http_, {"finish the upload of", "POST", key, query, manifest}, "CompleteMultipartUploadResult");
    } catch (const S3Error& error) {
      // A retry gets NoSuchUpload if the first try succeeded and only its reply was lost.
      if (error.code() != "NoSuchUpload" || !sizes().contains(key.substr(prefix_.size()))) throw;
    }
  }

  void abort(const std::string& key, const std::string& upload) {
    // Without an id the request would delete the object itself.
    const Fields query{{"uploadId", upload}};
    if (!upload.empty()) client_.send(*http_, {"abort the upload of", "DELETE", key, query});
  }

  std::string prefix_;
  Clock& clock_;
  S3Client client_;
  std::unique_ptr<net::HttpClient> http_ = client_.connect();
};

}  // namespace

std::unique_ptr<Store> open_bucket(const Settings& settings, const host::Files& files, host::System& system,
                                   const net::Network& network, Duration stall) {
  return std::make_unique<Bucket>(settings, files, system, network, stall);
}

}  // namespace etcdboot::backup
