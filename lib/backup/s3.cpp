#include "lib/backup/s3.hpp"

#include <fmt/core.h>

#include <atomic>
#include <utility>

#include "lib/backup/s3_client.hpp"

namespace etcdboot::backup {
namespace {

// Each part that is being sent is held in memory. S3 takes at most 10,000 parts.
constexpr std::size_t parts_at_once = 3;
constexpr std::uint64_t least_part_size = 8U << 20U;
constexpr std::uint64_t most_parts = 9000;
// A page of a listing has up to 1,000 names.
constexpr std::size_t most_pages = 1000;
// No sound store comes near these.
constexpr std::size_t longest_key = 1024;
constexpr std::size_t longest_token = 8192;
constexpr std::uint64_t largest_object = 1ULL << 46U;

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

Error odd_listing(const std::string& what, const std::string& fix = "see the store's own log") {
  return {Exit::failed, ProblemId::backup_failed, "the store's listing " + what, fix};
}

/// An id or a token of the store's, which goes into the next request.
const std::string& checked_token(const doc::Value& value) {
  if (value.str().size() <= longest_token) return value.str();
  throw Error(Exit::failed, ProblemId::backup_failed,
              "the store gives an id of " + text::format_size(value.str().size()) + ", which no request can carry",
              "see the store's own log");
}

/// A part of the store that is listed by itself.
struct Stretch {
  std::string prefix;
  std::optional<SegmentDates> dates = {};
  /// Of its names, with those of the stretches before it.
  std::size_t most_bytes = 16'000'000;

  // Five nodes save half a million files in the time for which segments are kept.
  static Stretch of(const SegmentDates& dates) { return {dates.folder(), dates, 48'000'000}; }
};

class Bucket : public Store {
 public:
  Bucket(const Settings& settings, const host::Files& files, host::System& system, const net::Network& network,
         Patience patience)
      : prefix_(settings.prefix),
        clock_(network.clock),
        timeout_(patience.timeout),
        client_(settings, files, system, network, patience) {}

  Listing list() override { return list_in({{name_prefix}, {trust_folder}}); }
  Listing list_segments(const SegmentDates& dates) override { return list_in({Stretch::of(dates)}); }

  void put(const std::string& name, std::uint64_t size, const Source& source) override {
    const auto part_size = std::max(least_part_size, size / most_parts);
    auto first = source(part_size);
    if (first.size() < part_size) return void(client_.send(*http_, {"upload", "PUT", prefix_ + name, {}, first}));
    put_in_parts(
        name, [&](std::size_t wanted) { return first.empty() ? source(wanted) : std::exchange(first, {}); }, part_size);
  }

  void get(const std::string& name, std::uint64_t size, const Sink& sink) override {
    std::uint64_t received = 0;
    // A store that ignores ranges, and cuts each transfer, could fill the disk.
    const Sink bounded = [&](std::string_view bytes) {
      if ((received += bytes.size()) > size)
        throw Error(Exit::failed, ProblemId::backup_failed, "the store sends more of " + name + " than it has listed",
                    "run the command again");
      sink(bytes);
    };
    client_.send(*http_, {"download", "GET", prefix_ + name, {}, {}, bounded});
  }

  bool remove(const std::string& name) override {
    auto headers = client_.send(*http_, {"delete", "DELETE", prefix_ + name}).headers;
    return headers["x-amz-delete-marker"] == "true";
  }

  // Reading one page is enough, since each backup calls this again.
  void drop_unfinished(const NameTest& is_dead) override {
    for (const auto* start : {name_prefix, changes_folder}) {
      const Fields query{{"uploads", ""}, {"prefix", prefix_ + start}};
      const auto page =
          client_.ask(*http_, {"list the unfinished uploads of", "GET", "", query}, "ListMultipartUploadsResult");
      for (const auto& entry : page.entries()) {
        const auto name = name_in(entry.value);
        if (name.starts_with(start) && is_dead(name)) abort(prefix_ + name, checked_token(entry.value["UploadId"]));
      }
    }
  }

  Hidden hidden(const SegmentDates& with_segments) override {
    Hidden versions;
    Hidden markers;
    Strings shown;
    const Paging paging{"ListVersionsResult",
                        {{"versions", ""}},
                        {{"key-marker", "NextKeyMarker"}, {"version-id-marker", "NextVersionIdMarker"}},
                        "key-marker"};
    const auto note = [&](const std::string& name, const doc::Entry& entry) {
      const bool is_marker = entry.key == "DeleteMarker";
      (is_marker ? markers : versions)[name].push_back(checked_token(entry.value["VersionId"]));
      if (!is_marker && entry.value["IsLatest"].truth()) shown.push_back(name);
    };
    for_each_entry({Stretch{name_prefix}, Stretch{trust_folder}, Stretch::of(with_segments)}, paging, note);
    for (const auto& name : shown) markers.erase(name);
    // A file would show again if its marker went first.
    for (auto& [name, ids] : markers) ids.insert(ids.begin(), versions[name].begin(), versions[name].end());
    return markers;
  }

  void remove_version(const std::string& name, const std::string& version) override {
    const Fields query{{"versionId", version}};
    if (!version.empty()) client_.send(*http_, {"delete an old version of", "DELETE", prefix_ + name, query});
  }

 private:
  /// The name of an entry in a listing; "" if it is none of ours.
  std::string name_in(const doc::Value& entry) const {
    const auto& key = entry["Key"].str();
    if (key.size() > longest_key)
      throw odd_listing(fmt::format("has a key of {} bytes, and S3's have at most {}", key.size(), longest_key));
    const auto name = key.starts_with(prefix_) ? key.substr(prefix_.size()) : "";
    return date_and_history(name) ? name : "";
  }

  struct Paging {
    const char* root;
    Fields query;
    /// Each field of the query that asks for the next page, and the element that has its value.
    Fields markers;
    /// The field that has the listing begin after a key.
    const char* start_after;
  };

  Listing list_in(const std::vector<Stretch>& stretches) {
    Listing found;
    const Paging paging{
        "ListBucketResult", {{"list-type", "2"}}, {{"continuation-token", "NextContinuationToken"}}, "start-after"};
    for_each_entry(stretches, paging, [&](const std::string& name, const doc::Entry& entry) {
      const auto& listed = entry.value["Size"].str();
      const auto size = text::parse_unsigned(listed).value_or(UINT64_MAX);
      if (size > largest_object)
        throw odd_listing("gives " + name + " the size " + text::quote(listed) + ", which no object can have");
      found[name] = size;
    });
    return found;
  }

  using OnEntry = std::function<void(const std::string& name, const doc::Entry&)>;

  void for_each_entry(const std::vector<Stretch>& stretches, const Paging& paging, const OnEntry& visit) {
    std::size_t bytes = 0;
    for (const auto& stretch : stretches) read_pages(stretch, paging, bytes, visit);
  }

  void read_pages(const Stretch& stretch, const Paging& paging, std::size_t& bytes, const OnEntry& visit) {
    auto query = paging.query;
    query["prefix"] = prefix_ + stretch.prefix;
    if (!stretch.dates) query["delimiter"] = "/";
    if (stretch.dates) query[paging.start_after] = prefix_ + stretch.dates->start_of(stretch.dates->since);
    for (std::vector<Fields> asked{query};; asked.push_back(query)) {
      const auto page = client_.ask(*http_, {"list", "GET", "", query}, paging.root);
      bool is_past_end = false;
      for (const auto& entry : page.entries()) {
        const auto name = name_in(entry.value);
        if (stretch.dates && name > stretch.dates->start_of(stretch.dates->until)) is_past_end = true;
        if (!name.starts_with(stretch.prefix) || (stretch.dates && !stretch.dates->has(name))) continue;
        if ((bytes += name.size() + entry.value["VersionId"].str().size()) > stretch.most_bytes)
          throw odd_listing("has more than " + text::format_size(stretch.most_bytes) + " of names",
                            "delete old backups");
        visit(name, entry);
      }
      if (is_past_end || !page["IsTruncated"].truth()) return;
      query.erase(paging.start_after);
      for (const auto& [field, element] : paging.markers) {
        query.erase(field);
        if (!page[element].str().empty()) query[field] = checked_token(page[element]);
      }
      if (contains(asked, query))
        throw odd_listing("is cut short, and has no next page", "use a store that has ListObjectsV2");
      if (asked.size() >= most_pages)
        throw odd_listing(fmt::format("goes on after {} pages", most_pages),
                          "give the snapshots a prefix of their own");
    }
  }

  void put_in_parts(const std::string& name, const Source& source, std::size_t part_size) {
    const auto key = prefix_ + name;
    const auto begun =
        client_.ask(*http_, {"upload", "POST", key, Fields{{"uploads", ""}}}, "InitiateMultipartUploadResult");
    const auto& upload = checked_token(begun["UploadId"]);
    // Without an id, a store may take each part for the whole object.
    if (upload.empty())
      throw Error(Exit::failed, ProblemId::backup_failed,
                  "the store has begun an upload in parts, and gives no id for it",
                  "use a store that has multipart uploads");
    try {
      Parts parts(source, part_size);
      clock_.run_together(std::vector<Clock::Task>(parts_at_once, [&] { parts.send_some(client_, key, upload); }));
      complete(name, upload, parts.manifest());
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

  void complete(const std::string& name, const std::string& upload, const std::string& manifest) {
    const Fields query{{"uploadId", upload}};
    try {
      client_.ask(*http_, {"finish the upload of", "POST", prefix_ + name, query, manifest, {}, true},
                  "CompleteMultipartUploadResult");
    } catch (const S3Error& error) {
      // A retry is refused if the first try has succeeded and only its reply was lost, or if it is still at work.
      const auto is_there = [&] { return list_around(name).contains(name); };
      if (!poll_until(clock_, error.was_unanswered ? timeout_ : 0s, is_there, 2s)) throw;
    }
  }

  void abort(const std::string& key, const std::string& upload) {
    // Without an id the request would delete the object itself.
    const Fields query{{"uploadId", upload}};
    if (!upload.empty()) client_.send(*http_, {"abort the upload of", "DELETE", key, query});
  }

  std::string prefix_;
  Clock& clock_;
  Duration timeout_;
  S3Client client_;
  std::unique_ptr<net::HttpClient> http_ = client_.connect();
};

}  // namespace

std::unique_ptr<Store> open_bucket(const Settings& settings, const host::Files& files, host::System& system,
                                   const net::Network& network, Patience patience) {
  return std::make_unique<Bucket>(settings, files, system, network, patience);
}

}  // namespace etcdboot::backup
