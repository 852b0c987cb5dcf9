#include "trace/column.h"

#define ZSTD_STATIC_LINKING_ONLY
#include <zstd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <new>

#include "trace/limits.h"

namespace accelscope::trace {
namespace {

std::size_t least_frame_bytes(std::size_t column_bytes) {
  return column_bytes <= small_column_bytes ? 0 : (column_bytes - 1) / most_expansion + 1;
}

}  // namespace

ColumnCompressor::ColumnCompressor() : context_(ZSTD_createCCtx(), ZSTD_freeCCtx) {
  if (!context_) throw std::bad_alloc();
}

void ColumnCompressor::put(ByteWriter& out, std::string_view column, Effort effort) {
  // Short matches in events are mostly chance, and cost more to find and to code than they save.
  constexpr std::array levels{-64, 1, 6};
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_compressionLevel,
                         levels.at(static_cast<std::size_t>(effort)));
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_minMatch, effort == Effort::thorough ? 0 : 7);
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_literalCompressionMode, ZSTD_ps_enable);
  frame_.resize(std::max(frame_.size(), ZSTD_compressBound(column.size())));
  std::size_t bytes =
      ZSTD_compress2(context_.get(), frame_.data(), frame_.size(), column.data(), column.size());
  // With room for the worst case, only a lack of memory can fail.
  if (ZSTD_isError(bytes) != 0) throw std::bad_alloc();
  if (const std::size_t least = least_frame_bytes(column.size()); bytes < least) {
    const std::string padding(least - bytes, '\0');
    bytes += ZSTD_writeSkippableFrame(frame_.data() + bytes, frame_.size() - bytes, padding.data(),
                                      padding.size(), 0);
  }
  out.text({frame_.data(), bytes});
}

template <class Number>
void ColumnCompressor::put_numbers(ByteWriter& out, std::span<const Number> numbers,
                                   unsigned noisy_bytes) {
  Number any = 0;
  for (const Number number : numbers) any |= number;
  const auto width = static_cast<unsigned>(std::bit_width(any) + 7) / 8;
  out.varint(width);
  plane_.resize(numbers.size());
  for (unsigned byte = 0; byte < width; ++byte) {
    std::transform(numbers.begin(), numbers.end(), plane_.data(),
                   [byte](Number number) { return static_cast<char>(number >> (8 * byte)); });
    put(out, plane_, byte < noisy_bytes ? Effort::noise : Effort::quick);
  }
}

template void ColumnCompressor::put_numbers(ByteWriter&, std::span<const std::uint32_t>, unsigned);
template void ColumnCompressor::put_numbers(ByteWriter&, std::span<const std::uint64_t>, unsigned);

ColumnDecompressor::ColumnDecompressor() : context_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!context_) throw std::bad_alloc();
}

ByteReader ColumnDecompressor::get(ByteReader& in, std::string& storage, std::size_t limit) {
  const std::string_view frame = in.text();
  // zstd's "unknown" and "error" sizes are above any limit.
  const std::uint64_t bytes = ZSTD_getFrameContentSize(frame.data(), frame.size());
  if (bytes <= limit && frame.size() >= least_frame_bytes(bytes)) {
    storage.resize(bytes);
    if (ZSTD_decompressDCtx(context_.get(), storage.data(), bytes, frame.data(), frame.size()) ==
        bytes) {
      return ByteReader(storage);
    }
  }
  in.reject();
  return {};
}

template <class Number>
void ColumnDecompressor::get_numbers(ByteReader& in, std::size_t count,
                                     std::vector<Number>& numbers) {
  numbers.assign(count, 0);
  const auto width = in.below<unsigned>(sizeof(Number) + 1);
  for (unsigned byte = 0; byte < width; ++byte) {
    get(in, plane_, count);
    if (in.failed() || plane_.size() != count) {
      in.reject();
      return;
    }
    std::transform(numbers.begin(), numbers.end(), plane_.data(), numbers.data(),
                   [byte](Number number, char part) {
                     return number | Number{static_cast<unsigned char>(part)} << (8 * byte);
                   });
  }
}

template void ColumnDecompressor::get_numbers(ByteReader&, std::size_t,
                                              std::vector<std::uint32_t>&);
template void ColumnDecompressor::get_numbers(ByteReader&, std::size_t,
                                              std::vector<std::uint64_t>&);

}  // namespace accelscope::trace
