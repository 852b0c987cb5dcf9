#include "fuzz/loose_form.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <vector>

#include "formats/sqlite.h"
#include "fuzz/targets.h"
#include "trace/checksum.h"
#include "trace/column.h"
#include "trace/event.h"
#include "trace/raw_format.h"

namespace accelscope::fuzz {
namespace {

using trace::ByteWriter;
using trace::checksum;

constexpr std::size_t npos = std::string_view::npos;

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (std::size_t at = 0; at <= text.size(); at += parts.back().size() + 1)
    parts.push_back(text.substr(at, text.find(separator, at) - at));
  return parts;
}

std::string with_length(std::string_view body) {
  ByteWriter out;
  out.text(body);
  return std::string(out.bytes());
}

trace::ColumnCompressor& compressor() {
  static trace::ColumnCompressor shared;
  return shared;
}

std::string column(std::string_view body) {
  ByteWriter out;
  compressor().put(out, body, trace::Effort::noise);
  return std::string(out.bytes());
}

std::string packed_chunk(std::string_view body) {
  struct Header {
    std::uint32_t magic = 0x4b48'43b6;
    std::uint32_t type = 0;
    std::uint64_t payload_checksum = 0;
    std::uint32_t payload_bytes = 0;
    std::uint32_t header_checksum = 0;
  } header{.type = take_byte(body)};
  header.payload_checksum = checksum(body.data(), body.size());
  header.payload_bytes = static_cast<std::uint32_t>(body.size());
  header.header_checksum =
      static_cast<std::uint32_t>(checksum(&header, offsetof(Header, header_checksum)));
  return std::string(bytes_of(header)).append(body);
}

/// Every shape and address is a new one. The product's encoder takes longer than the analysis.
std::string events(std::string_view body) {
  trace::ByteReader in(body);
  ByteWriter out;
  out.varint(in.varint());
  ByteWriter shapes;
  ByteWriter addresses;
  std::vector<std::uint64_t> times;
  for (Address last = 0; !in.done();) {
    const std::uint64_t kind = in.varint();
    shapes.varint(trace::is_event_kind(kind) ? kind : 1 + kind % 64);
    for (const bool is_wide : {false, false, true, false})
      shapes.varint(is_wide ? in.varint() : static_cast<std::uint32_t>(in.varint()));
    const Address address = in.varint();
    addresses.varint(trace::zigzag(address - std::exchange(last, address)));
    times.push_back(in.varint());
  }
  out.varint(times.size());
  compressor().put_numbers<std::uint64_t>(out, times, sizeof(std::uint64_t));
  out.varint(0);
  out.varint(0);
  return std::string(out.bytes()) + column(shapes.bytes()) + column(addresses.bytes());
}

std::string padded(std::string bytes) {
  bytes.resize(bytes.size() + (0 - bytes.size()) % trace::raw_alignment);
  return bytes;
}

std::string raw_header(std::string_view body) {
  trace::RawHeader header;
  body.copy(reinterpret_cast<char*>(&header), sizeof header);
  header.unlocked = 0;  // Or the reader would ask about whichever process has that pid.
  header.checksum = checksum(&header, offsetof(trace::RawHeader, checksum));
  return padded(std::string(bytes_of(header)));
}

std::string raw_chunk(std::string_view body) {
  trace::RawChunkHeader header{trace::raw_chunk_magic, take_byte(body), take_byte(body)};
  std::string bytes = padded(std::string(sizeof header, '\0').append(body));
  header.bytes = static_cast<std::uint32_t>(bytes.size());
  header.committed = static_cast<std::uint32_t>(body.size());
  header.checksum = checksum(body.data(), body.size());
  return bytes.replace(0, sizeof header, bytes_of(header));
}

/// Nothing of an input is ever SQL.
std::string quoted(std::string_view name) {
  std::string plain(name);
  std::erase_if(plain, [](char letter) { return letter == '"' || letter == '\0'; });
  return '"' + plain + '"';
}

void add_table(const formats::Database& database, std::string_view text) {
  const std::vector<std::string_view> rows = split(text, '\x1e');
  const std::vector<std::string_view> names = split(rows.front(), '\x1f');
  std::string columns;
  std::string places;
  for (const std::string_view name : std::span(names).subspan(1)) {
    columns += (columns.empty() ? "" : ",") + quoted(name);
    places += places.empty() ? "?" : ",?";
  }
  const std::string table = quoted(names.front());
  sqlite3_exec(database.get(), fmt::format("CREATE TABLE {} ({})", table, columns).c_str(), {}, {},
               {});
  const auto insert =
      formats::prepare(database, fmt::format("INSERT INTO {} VALUES ({})", table, places));
  if (!insert) return;
  for (const std::string_view row : std::span(rows).subspan(1)) {
    int place = 0;
    for (const std::string_view cell : split(row, '\x1f')) {
      std::int64_t number = 0;
      const auto [end, error] = std::from_chars(cell.begin(), cell.end(), number);
      if (error == std::errc() && end == cell.end()) {
        sqlite3_bind_int64(insert.get(), ++place, number);
      } else {
        sqlite3_bind_text(insert.get(), ++place, cell.data(), static_cast<int>(cell.size()), {});
      }
    }
    sqlite3_step(insert.get());
    sqlite3_reset(insert.get());
    sqlite3_clear_bindings(insert.get());
  }
}

std::string database(std::string_view body) {
  const auto made = formats::connect("loose", "?mode=memory", SQLITE_OPEN_READWRITE);
  for (const std::string_view table : split(body, '\x1d')) add_table(made, table);
  sqlite3_int64 size = 0;
  const std::unique_ptr<unsigned char, void (*)(void*)> bytes(
      sqlite3_serialize(made.get(), "main", &size, 0), sqlite3_free);
  return bytes ? std::string(bytes.get(), bytes.get() + size) : "";
}

void add_file(std::string_view body, Sealed& sealed) {
  const std::string_view name = body.substr(0, body.find('\n'));
  const bool stays_inside =
      !name.empty() && name.size() < 100 && !name.starts_with('/') && name.find("..") == npos &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/") == npos;
  if (stays_inside)
    sealed.files[std::string(name)] = body.substr(std::min(name.size() + 1, body.size()));
}

struct Group {
  char letter = 0;
  std::string (*seal)(std::string_view body) = nullptr;
};

constexpr std::array groups{
    Group{'L', with_length}, Group{'Z', column},    Group{'C', packed_chunk}, Group{'E', events},
    Group{'H', raw_header},  Group{'R', raw_chunk}, Group{'T', database},     Group{'F', nullptr}};

}  // namespace

Sealed seal(std::string_view loose) {
  constexpr std::string_view marker = "\xfe\xfd#";
  constexpr std::size_t most_depth = 6;
  Sealed sealed;
  std::vector<std::pair<const Group*, std::string>> open(1);
  const auto close = [&] {
    const auto [group, body] = std::move(open.back());
    open.pop_back();
    if (group->seal == nullptr) return add_file(body, sealed);
    open.back().second += group->seal(body);
  };
  for (std::size_t at = 0; (at = loose.find(marker)) != npos;) {
    open.back().second += loose.substr(0, at);
    loose.remove_prefix(at + marker.size());
    const auto* group =
        std::ranges::find(groups, static_cast<char>(take_byte(loose)), &Group::letter);
    if (group == groups.end() && open.size() > 1) close();
    if (group != groups.end() && open.size() < most_depth) open.emplace_back(group, "");
  }
  open.back().second += loose;
  while (open.size() > 1) close();
  sealed.bytes = std::move(open.front().second);
  return sealed;
}

}  // namespace accelscope::fuzz
