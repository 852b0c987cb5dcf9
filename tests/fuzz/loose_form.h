#pragma once

// A checksum, a length or a compressed column would stop nearly every mutation at the door. So the
// fuzzers mutate a loose form of a file, and those are filled in afterwards. loose_form.py writes
// it.
//
// It is plain bytes with groups in them. A group starts with the marker "\xfe\xfd#" and a letter,
// may hold other groups, and ends with the marker and any other byte. Bytes outside groups are left
// as they are, so a damaged file has a loose form too.
//
//   L  its length, then itself
//   Z  a column
//   C  a packed chunk, whose type is its first byte
//   E  the payload of an events chunk, from varints: the first number, then for each event its
//      kind, thread, pool, value, stack, address and elapsed time
//   H  a raw file's header
//   R  a raw chunk, whose stream and number are its first two bytes
//   T  an SQLite database: 0x1d starts a table, 0x1e a row and 0x1f a cell, and the first row
//      names the table and its columns
//   F  a file, whose name is its first line

#include <map>
#include <string>
#include <string_view>

namespace accelscope::fuzz {

struct Sealed {
  std::string bytes;                         ///< What is in no file.
  std::map<std::string, std::string> files;  ///< Their names never leave the directory.
};

Sealed seal(std::string_view loose);

}  // namespace accelscope::fuzz
