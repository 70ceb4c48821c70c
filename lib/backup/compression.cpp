#include "lib/backup/compression.hpp"

#include <zstd.h>

namespace etcdboot::backup {
namespace {

/// Runs one of zstd's two streaming calls over a source.
class ZstdStream {
 public:
  /// Returns whether a frame is complete. `is_last` means that no more input follows.
  using Step = std::function<bool(ZSTD_outBuffer&, ZSTD_inBuffer&, bool is_last)>;

  ZstdStream(Source source, Step step, Error if_cut)
      : source_(std::move(source)), step_(std::move(step)), if_cut_(std::move(if_cut)) {}

  std::string operator()(std::size_t size) {
    std::string bytes(size, '\0');
    ZSTD_outBuffer output{bytes.data(), size, 0};
    while (output.pos < size) {
      if (used_ == piece_.size() && !is_last_) {
        piece_ = source_(piece_size);
        used_ = 0;
        is_last_ = piece_.size() < piece_size;
      }
      const bool is_drained = used_ == piece_.size();
      if (is_drained && is_complete_) break;
      ZSTD_inBuffer input{piece_.data(), piece_.size(), used_};
      const auto before = output.pos;
      is_complete_ = step_(output, input, is_last_);
      used_ = input.pos;
      if (is_drained && !is_complete_ && output.pos == before) throw Error(if_cut_);
    }
    bytes.resize(output.pos);
    return bytes;
  }

 private:
  Source source_;
  Step step_;
  Error if_cut_;
  std::string piece_;
  std::size_t used_ = 0;
  bool is_last_ = false;
  bool is_complete_ = false;
};

}  // namespace

Source compressed(Source plain, std::uint64_t size) {
  const std::shared_ptr<ZSTD_CCtx> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  ZSTD_CCtx_setPledgedSrcSize(context.get(), size);
  const auto failure = [](const std::string& why) { return Error("cannot compress the backup: " + why); };
  const auto step = [=](ZSTD_outBuffer& output, ZSTD_inBuffer& input, bool is_last) {
    const auto left = ZSTD_compressStream2(context.get(), &output, &input, is_last ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(left) != 0) throw failure(ZSTD_getErrorName(left));
    return is_last && left == 0;
  };
  return ZstdStream(std::move(plain), step, failure("zstd does not come to an end"));
}

bool is_compressed(std::string_view start) { return start.starts_with("\x28\xb5\x2f\xfd"); }

Source decompressed(Source packed, const std::string& subject) {
  const std::shared_ptr<ZSTD_DCtx> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  const auto damage = [subject](const std::string& what) {
    return Error(Exit::failed, ProblemId::damaged_snapshot, subject + " is damaged: " + what, "use another snapshot");
  };
  const auto step = [=](ZSTD_outBuffer& output, ZSTD_inBuffer& input, bool /*is_last*/) {
    const auto left = ZSTD_decompressStream(context.get(), &output, &input);
    if (ZSTD_isError(left) != 0) throw damage(std::string("zstd says: ") + ZSTD_getErrorName(left));
    return left == 0;
  };
  return ZstdStream(std::move(packed), step, damage("its compressed data is cut short"));
}

}  // namespace etcdboot::backup
