#include "trace/catalog_codec.h"

#include <array>

#include "trace/column.h"
#include "trace/limits.h"

namespace accelscope::trace {
namespace {

void put_frame(ByteWriter& out, const FrameRow& frame) {
  out.varint(static_cast<std::uint64_t>(frame.kind));
  out.varint(frame.library ? 1 : 0);
  out.varint(row(frame.function));
  out.varint(row(frame.file));
  out.varint(frame.line);
  out.varint(row(frame.source));
  out.varint(frame.module);
  out.varint(frame.offset);
  out.varint(row(frame.inlined_into));
}

FrameRow get_frame(ByteReader& in, const Catalog& catalog) {
  const std::size_t strings = catalog.strings.size();
  return {.kind = in.below<FrameKind>(8),
          .library = in.below<bool>(2),
          .function = in.below<StringId>(strings),
          .file = in.below<StringId>(strings),
          .line = in.varint32(),
          .source = in.below<StringId>(strings),
          .module = in.below<std::uint32_t>(catalog.modules.size()),
          .offset = in.varint(),
          .inlined_into = in.varint32<FrameId>()};
}

bool inlining_ends(const std::vector<FrameRow>& frames) {
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const std::size_t outer = row(frames[index].inlined_into);
    if (outer != 0 && (outer <= index || outer >= frames.size())) return false;
  }
  return true;
}

}  // namespace

Result<std::string> encode_catalog(const Catalog& catalog, std::size_t most_column_bytes) {
  std::array<ByteWriter, 5> columns;
  auto& [strings, modules, frames, parents, tops] = columns;
  for (std::size_t id = 1; id < catalog.strings.size(); ++id) strings.text(catalog.strings[id]);
  for (std::size_t id = 1; id < catalog.modules.size(); ++id) {
    modules.text(catalog.modules[id].path);
    modules.text(catalog.modules[id].build_id);
  }
  for (std::size_t id = 1; id < catalog.frames.size(); ++id) put_frame(frames, catalog.frames[id]);
  for (std::size_t id = 1; id < catalog.stacks.size(); ++id) {
    parents.varint(id - 1 - row(catalog.stacks[id].parent));
    tops.varint(row(catalog.stacks[id].frame));
  }
  ByteWriter payload;
  ColumnCompressor compressor;
  for (const ByteWriter& column : columns) {
    if (column.bytes().size() > most_column_bytes)
      return fail("it has too many names and stacks for one packed file");
    compressor.put(payload, column.bytes(), Effort::thorough);
  }
  return std::string(payload.bytes());
}

std::optional<Catalog> decode_catalog(std::string_view payload) {
  ByteReader in(payload);
  ColumnDecompressor decompressor;
  std::array<std::string, 5> storage;
  std::array<ByteReader, 5> columns;
  for (std::size_t index = 0; index < columns.size(); ++index) {
    columns[index] = decompressor.get(in, storage[index], max_catalog_column_bytes);
  }
  auto& [strings, modules, frames, parents, tops] = columns;

  Catalog catalog;
  while (!strings.done()) catalog.add(strings.text());
  while (!modules.done()) {
    catalog.modules.push_back({std::string(modules.text()), std::string(modules.text())});
  }
  while (!frames.done()) catalog.frames.push_back(get_frame(frames, catalog));
  while (!parents.done()) {
    const std::size_t id = catalog.stacks.size();
    catalog.stacks.push_back({static_cast<StackId>(id - 1 - parents.below<std::size_t>(id)),
                              tops.below<FrameId>(catalog.frames.size())});
  }
  for (const ByteReader& column : columns) {
    if (column.failed() || !column.done()) return std::nullopt;
  }
  if (in.failed() || !inlining_ends(catalog.frames) || !has_bounded_stacks(catalog))
    return std::nullopt;
  return catalog;
}

bool has_bounded_stacks(const Catalog& catalog) {
  std::vector<std::uint32_t> chains(catalog.frames.size());
  for (std::size_t id = chains.size() - 1; id != 0; --id)
    chains[id] = chains[row(catalog.frames[id].inlined_into)] + 1;
  chains[0] = 1;
  std::vector<std::uint32_t> depths(catalog.stacks.size());
  for (std::size_t id = 1; id < depths.size(); ++id) {
    depths[id] = depths[row(catalog.stacks[id].parent)] + chains[row(catalog.stacks[id].frame)];
    if (depths[id] > most_stack_frames) return false;
  }
  return true;
}

}  // namespace accelscope::trace
