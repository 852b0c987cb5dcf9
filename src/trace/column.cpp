#include "trace/column.h"

#include <zstd.h>

#include <new>

namespace accelscope::trace {

ColumnCompressor::ColumnCompressor() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
}

void ColumnCompressor::put(ByteWriter& out, std::string_view column, int level) {
  frame_.resize(ZSTD_compressBound(column.size()));
  const std::size_t bytes = ZSTD_compressCCtx(context_.get(), frame_.data(), frame_.size(),
                                              column.data(), column.size(), level);
  // With room for the worst case, only a lack of memory can fail.
  if (ZSTD_isError(bytes) != 0) throw std::bad_alloc();
  out.text({frame_.data(), bytes});
}

ColumnDecompressor::ColumnDecompressor() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

ByteReader ColumnDecompressor::get(ByteReader& in, std::string& storage, std::size_t limit) {
  const std::string_view frame = in.text();
  // zstd's "unknown" and "error" sizes are above any limit.
  const std::uint64_t bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (bytes <= limit) {
    storage.resize(bytes);
    if (ZSTD_decompressDCtx(context_.get(), storage.data(), bytes, frame.data(), frame.size()) ==
        bytes) {
      return ByteReader(storage);
    }
  }
  in.reject();
  return {};
}

}  // namespace accelscope::trace
