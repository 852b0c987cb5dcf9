#include "formats/pytorch/pickle.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"

namespace accelscope::formats::pytorch {
namespace {

constexpr unsigned newest_protocol = 5;

/// Named as in Python's pickletools.
enum class Opcode : std::uint8_t {
  mark = '(',
  stop = '.',
  pop = '0',
  pop_mark = '1',
  dup = '2',
  binbytes = 'B',
  short_binbytes = 'C',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  persid = 'P',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  inst = 'i',
  long_binget = 'j',
  list = 'l',
  obj = 'o',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_tuple = ')',
  empty_list = ']',
  empty_dict = '}',
  proto = 0x80,
  newobj = 0x81,
  ext1 = 0x82,
  ext2 = 0x83,
  ext4 = 0x84,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  long4 = 0x8b,
  short_binunicode = 0x8c,
  binunicode8 = 0x8d,
  binbytes8 = 0x8e,
  empty_set = 0x8f,
  additems = 0x90,
  frozenset = 0x91,
  newobj_ex = 0x92,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
  bytearray8 = 0x96,
};

}  // namespace

/// After the first error every step is harmless, and the loop ends.
class Pickle::Parser {
 public:
  Parser(Pickle& pickle, std::uint64_t most_bytes)
      : pickle_(pickle), rest_(pickle.bytes_), most_bytes_(most_bytes) {}

  Result<> run() {
    while (state_) {
      start_ = offset();
      const auto opcode = static_cast<Opcode>(take_number(1));
      if (opcode == Opcode::stop) break;
      if (!read_value(opcode) && !arrange(opcode)) refuse(opcode);
    }
    pickle_.root_ = pop();
    pickle_.has_trailer_ = !rest_.empty();
    return state_;
  }

 private:
  /// False if `opcode` is none of those that make a value from the bytes that follow.
  bool read_value(Opcode opcode) {
    switch (opcode) {
      case Opcode::none:
        push(Value::none);
        return true;
      case Opcode::newtrue:
      case Opcode::newfalse:
        push_new({Kind::number, 0, opcode == Opcode::newtrue ? 1U : 0U});
        return true;
      case Opcode::binint1:
      case Opcode::binint2:
        push_new({Kind::number, 0, take_number(opcode == Opcode::binint1 ? 1 : 2)});
        return true;
      case Opcode::binint:
        push_signed(take(4));
        return true;
      case Opcode::long1:
      case Opcode::long4:
        push_signed(take(take_number(opcode == Opcode::long1 ? 1 : 4)));
        return true;
      case Opcode::binfloat:
        take(8);
        push_new({Kind::other});
        return true;
      case Opcode::short_binunicode:
      case Opcode::short_binbytes:
      case Opcode::short_binstring:
        push_text(take_number(1));
        return true;
      case Opcode::binunicode:
      case Opcode::binbytes:
      case Opcode::binstring:
        push_text(take_number(4));
        return true;
      case Opcode::binunicode8:
      case Opcode::binbytes8:
      case Opcode::bytearray8:
        push_text(take_number(8));
        return true;
      default:
        return false;
    }
  }

  /// False if `opcode` is none of those that gather, share or drop values.
  bool arrange(Opcode opcode) {
    switch (opcode) {
      case Opcode::proto:
        if (const std::uint64_t protocol = take_number(1); protocol > newest_protocol)
          stop(fmt::format("has pickle protocol {}, and only 2 to 5 are read", protocol));
        return true;
      case Opcode::frame:
        take(8);
        return true;
      case Opcode::mark:
        charge(sizeof(std::size_t));
        marks_.push_back(stack_.size());
        return true;
      case Opcode::pop:
        pop();
        return true;
      case Opcode::pop_mark:
        stack_.resize(stack_.size() - take_mark());
        return true;
      case Opcode::dup:
        push(top());
        return true;
      case Opcode::empty_dict:
        gather(Kind::dictionary, 0);
        return true;
      case Opcode::empty_list:
      case Opcode::empty_tuple:
      case Opcode::empty_set:
        gather(Kind::list, 0);
        return true;
      case Opcode::tuple1:
      case Opcode::tuple2:
      case Opcode::tuple3:
        gather(Kind::list,
               1U + static_cast<unsigned>(opcode) - static_cast<unsigned>(Opcode::tuple1));
        return true;
      case Opcode::tuple:
      case Opcode::list:
      case Opcode::frozenset:
        gather(Kind::list, take_mark());
        return true;
      case Opcode::append:
      case Opcode::appends:
      case Opcode::additems:
        extend(Kind::list, opcode == Opcode::append ? 1 : take_mark());
        return true;
      case Opcode::setitem:
      case Opcode::setitems:
        extend(Kind::dictionary, opcode == Opcode::setitem ? 2 : take_mark());
        return true;
      case Opcode::memoize:
        remember(memo_.size());
        return true;
      case Opcode::binput:
      case Opcode::long_binput:
        remember(take_number(opcode == Opcode::binput ? 1 : 4));
        return true;
      case Opcode::binget:
      case Opcode::long_binget:
        recall(take_number(opcode == Opcode::binget ? 1 : 4));
        return true;
      default:
        return false;
    }
  }

  void refuse(Opcode opcode) {
    constexpr std::size_t longest_name = 80;
    constexpr std::array builders{Opcode::reduce, Opcode::build,     Opcode::obj,  Opcode::newobj,
                                  Opcode::persid, Opcode::binpersid, Opcode::ext1, Opcode::ext2,
                                  Opcode::ext4,   Opcode::newobj_ex};
    std::string name;
    if (opcode == Opcode::global || opcode == Opcode::inst) {
      name = take_line();
      name.append(".").append(take_line());
      if (printable(name) != name) damaged("a name is not text");
    } else if (opcode == Opcode::stack_global) {
      const std::string_view member = pickle_.text(pop());
      name.append(pickle_.text(pop()).substr(0, longest_name)).append(".");
      name.append(member.substr(0, longest_name));
    } else if (std::ranges::count(builders, opcode) == 0) {
      damaged(fmt::format("{:#04x} is no instruction", static_cast<unsigned>(opcode)));
    }
    stop(fmt::format(
        "asks for {} at byte {}. A memory snapshot has only plain data, and nothing "
        "in a pickle is ever run",
        name.empty() ? "an object to be built" : shorten(printable(name), longest_name), start_));
  }

  void stop(std::string_view why) {
    if (state_) state_ = fail("{}", why);
  }

  void damaged(std::string_view how) {
    stop(fmt::format("is damaged at byte {}: {}", start_, how));
  }

  void charge(std::uint64_t bytes) {
    used_bytes_ += bytes;
    if (used_bytes_ <= most_bytes_) return;
    stop(fmt::format("would take more than {} to read; record it with a lower max_entries",
                     format_bytes(most_bytes_)));
  }

  [[nodiscard]] std::uint64_t offset() const { return pickle_.bytes_.size() - rest_.size(); }

  std::string_view take(std::uint64_t count) {
    if (count > rest_.size()) {
      stop(fmt::format("is cut short: it ends inside the value at byte {}", start_));
      return {};
    }
    const std::string_view bytes = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return bytes;
  }

  std::string_view take_line() {
    constexpr std::size_t longest = 256;
    const std::string_view line = take(std::min({rest_.find('\n'), rest_.size(), longest}));
    take(1);
    return line;
  }

  static std::uint64_t little_endian(std::string_view bytes) {
    std::uint64_t number = 0;
    if (!bytes.empty()) std::memcpy(&number, bytes.data(), std::min(bytes.size(), sizeof number));
    return number;
  }

  std::uint64_t take_number(std::size_t width) { return little_endian(take(width)); }

  void push(Value value) {
    charge(sizeof value);
    stack_.push_back(value);
  }

  void push_new(const Object& object) {
    charge(sizeof object);
    push(static_cast<Value>(pickle_.objects_.size()));
    pickle_.objects_.push_back(object);
  }

  void push_signed(std::string_view bytes) {
    if (!bytes.empty() && static_cast<unsigned char>(bytes.back()) >= 0x80) {
      push_new({Kind::negative});
    } else {
      const bool fits = bytes.find_first_not_of('\0', 8) == std::string_view::npos;
      push_new({fits ? Kind::number : Kind::other, 0, little_endian(bytes)});
    }
  }

  void push_text(std::uint64_t length) {
    const std::uint64_t start = offset();
    const std::size_t taken = std::min<std::size_t>(take(length).size(), UINT32_MAX);
    push_new({Kind::text, static_cast<std::uint32_t>(taken), start});
  }

  /// Whether there are that many values above the last mark.
  bool has(std::size_t count) {
    const bool enough = stack_.size() - (marks_.empty() ? 0 : marks_.back()) >= count;
    if (!enough) damaged("a value is missing");
    return enough;
  }

  Value top() { return has(1) ? stack_.back() : Value::none; }

  Value pop() {
    const Value value = top();
    if (state_) stack_.pop_back();
    return value;
  }

  /// How many values lie above it.
  std::size_t take_mark() {
    if (marks_.empty()) {
      damaged("a mark is missing");
      return 0;
    }
    const std::size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  void move_values(std::size_t count, std::vector<Value>& into) {
    into.insert(into.end(), stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
  }

  void gather(Kind kind, std::size_t count) {
    if (!has(count)) return;
    charge(2 * sizeof(std::vector<Value>));
    move_values(count, pickle_.contents_.emplace_back());
    push_new({kind, 0, pickle_.contents_.size() - 1});
  }

  void extend(Kind kind, std::size_t count) {
    if (!has(count + 1)) return;
    const Object& target = pickle_.object(stack_[stack_.size() - count - 1]);
    if (target.kind != kind || (kind == Kind::dictionary && count % 2 != 0)) {
      damaged("its items do not fit their container");
      return;
    }
    move_values(count, pickle_.contents_[target.payload]);
  }

  void remember(std::uint64_t index) {
    if (index > offset()) {
      damaged("a value's number is out of range");
      return;
    }
    if (index >= memo_.size()) {
      charge((index + 1 - memo_.size()) * sizeof(std::optional<Value>));
      if (!state_) return;
      memo_.resize(index + 1);
    }
    memo_[index] = top();
  }

  void recall(std::uint64_t index) {
    const auto value = index < memo_.size() ? memo_[index] : std::nullopt;
    if (!value) damaged("it refers to a value that it has not given");
    push(value.value_or(Value::none));
  }

  Pickle& pickle_;
  std::string_view rest_;
  std::uint64_t most_bytes_;
  std::uint64_t used_bytes_ = 0;
  std::uint64_t start_ = 0;  ///< Of the instruction that is being read.
  std::vector<Value> stack_;
  std::vector<std::size_t> marks_;
  std::vector<std::optional<Value>> memo_;
  Result<> state_;
};

bool Pickle::is_start(std::string_view bytes) {
  constexpr char far_future = 16;
  return bytes.size() >= 2 && static_cast<Opcode>(bytes[0]) == Opcode::proto && bytes[1] >= 2 &&
         bytes[1] < far_future;
}

Result<Pickle> Pickle::parse(std::string bytes, std::uint64_t most_bytes) {
  Pickle pickle;
  pickle.bytes_ = std::move(bytes);
  // Values are numbered with 32 bits.
  const auto parsed =
      Parser(pickle, std::min<std::uint64_t>(most_bytes, UINT32_MAX * sizeof(Object))).run();
  if (!parsed) return fail(parsed.error());
  return pickle;
}

std::optional<std::uint64_t> Pickle::number(Value value) const {
  if (kind(value) != Kind::number) return std::nullopt;
  return object(value).payload;
}

std::string_view Pickle::text(Value value) const {
  const Object& found = object(value);
  if (found.kind != Kind::text) return {};
  return std::string_view(bytes_).substr(found.payload, found.length);
}

std::span<const Pickle::Value> Pickle::items(Value list) const {
  if (kind(list) != Kind::list) return {};
  return contents_[object(list).payload];
}

Pickle::Value Pickle::get(Value dictionary, std::string_view key) const {
  if (kind(dictionary) != Kind::dictionary) return Value::none;
  const std::vector<Value>& pairs = contents_[object(dictionary).payload];
  for (std::size_t end = std::min(pairs.size(), 2 * most_keys); end != 0; end -= 2) {
    if (text(pairs[end - 2]) == key) return pairs[end - 1];
  }
  return Value::none;
}

}  // namespace accelscope::formats::pytorch
