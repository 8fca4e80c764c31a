#include "codec/jpeg/scan.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "core/base/cancellation.h"

namespace cytomill {
namespace {

constexpr int kFirstRestartMarker = 0xD0;
constexpr int kEndMarker = 0xD9;
constexpr int kCoefficients = 64;
constexpr int kLongestCode = 16;
constexpr int kMostDcBits = 11;
constexpr int kMostAcBits = 10;
constexpr int kLookupBits = 12;

// The first 0xFF from `at` on that is not followed by a 0, as those of a scan's own data are. Most
// blocks of bytes have none, and the compiler tests a block with vectors.
std::size_t find_marker(std::string_view bytes, std::size_t at) {
  constexpr std::size_t kBlock = 64;
  const auto is_marker = [&](std::size_t i) {
    return static_cast<std::uint8_t>(static_cast<int>(bytes[i] == '\xFF') &
                                     static_cast<int>(bytes[i + 1] != 0));
  };
  for (; at + kBlock < bytes.size(); at += kBlock) {
    std::uint8_t found = 0;
    for (std::size_t i = 0; i < kBlock; ++i) found |= is_marker(at + i);
    if (found != 0) break;
  }
  for (; at + 1 < bytes.size(); ++at) {
    if (is_marker(at) != 0) return at;
  }
  return std::string_view::npos;
}

// Reads bits from the highest of each byte down. It checks no bounds: UnstuffedBytes does.
struct BitReader {
  // Afterwards, it holds at least 56 bits.
  void refill() {
    std::uint64_t word = 0;
    std::memcpy(&word, next, sizeof(word));
    bits |= be64toh(word) >> count;
    next += (63 - count) / 8;
    count |= 56;
  }

  [[nodiscard]] unsigned peek(int length) const { return bits >> (64 - length); }

  void skip(int length) {
    bits <<= length;
    count -= length;
  }

  const char* next;
  std::uint64_t bits = 0;
  unsigned count = 0;
};

// The data between two markers, a piece at a time, without the 0 that follows each 0xFF.
class UnstuffedBytes {
 public:
  BitReader start(std::string_view data) {
    rest_ = data;
    end_ = piece_.data();
    return {end_};
  }

  // Makes it safe for `reader` to read one MCU. False if it has already passed the data's end.
  bool make_room(BitReader& reader) {
    if (end_ - reader.next >= kMostMcuBytes) return true;
    if (rest_.empty()) return bits_left(reader) > 0;
    const std::ptrdiff_t unread = end_ - reader.next;
    std::memmove(piece_.data(), reader.next, unread);
    reader.next = piece_.data();
    end_ = piece_.data() + unread;
    while (!rest_.empty() && end_ < piece_.data() + kPieceBytes) {
      std::string_view part = rest_.substr(0, piece_.data() + kPieceBytes - end_);
      const std::size_t stuffed = part.find('\xFF');
      const bool has_stuffing = stuffed != std::string_view::npos;
      if (has_stuffing) part = part.substr(0, stuffed + 1);
      end_ = std::ranges::copy(part, end_).out;
      rest_.remove_prefix(part.size() + (has_stuffing ? 1 : 0));
    }
    return true;
  }

  // Whether `reader` has stopped inside the last byte.
  [[nodiscard]] bool is_used_up(const BitReader& reader) const {
    return rest_.empty() && bits_left(reader) >= 0 && bits_left(reader) < 8;
  }

 private:
  // Six blocks of the longest codes, and what the reader holds ahead.
  static constexpr std::ptrdiff_t kMostMcuBytes =
      6 * kCoefficients * (kLongestCode + kMostDcBits) / 8 + 32;
  static constexpr std::ptrdiff_t kPieceBytes = 16384;

  [[nodiscard]] std::ptrdiff_t bits_left(const BitReader& reader) const {
    return 8 * (end_ - reader.next) + reader.count;
  }

  std::string_view rest_;
  std::array<char, kPieceBytes + kMostMcuBytes> piece_{};
  char* end_ = nullptr;
};

// A code's length, and its symbol: a count of zeros in the high four bits, and in the low four the
// count of bits that follow the code.
struct Code {
  [[nodiscard]] int value_bits() const { return symbol & 15; }
  [[nodiscard]] bool is_end_of_block() const { return length > 0 && symbol == 0; }
  // How many AC coefficients it stands for, or more than a block has if it is not valid.
  [[nodiscard]] int coefficients() const {
    constexpr int kSixteenZeros = 0xF0;
    const bool has_value = value_bits() >= 1 && value_bits() <= kMostAcBits;
    return has_value || symbol == kSixteenZeros ? symbol / 16 + 1 : kCoefficients;
  }

  std::uint8_t length = 0;  // 0 if there is no such code.
  std::uint8_t symbol = 0;
};

// Whether the table has a symbol for each code, and room for each code among those of its length.
bool is_valid(const HuffmanTable& table) {
  std::size_t codes = 0;
  int free = 1;
  for (const int count : table.counts) {
    free = 2 * free - count;
    if (free < 0) return false;
    codes += count;
  }
  return codes <= table.symbols.size();
}

// Its table must be valid.
class HuffmanDecoder {
 public:
  explicit HuffmanDecoder(const HuffmanTable& table) : table_(table) {
    auto* next = short_codes_.begin();
    int index = 0;
    for (std::uint8_t length = 1; length <= kLookupBits; ++length) {
      for (int i = 0; i < table.counts[length - 1]; ++i)
        next = std::fill_n(next, 1 << (kLookupBits - length), Code{length, table.symbols[index++]});
    }
  }

  // The code that starts these kLookupBits bits, if it is no longer than they are.
  [[nodiscard]] Code short_code(unsigned bits) const { return short_codes_[bits]; }

  // The code that starts these kLongestCode bits.
  [[nodiscard]] Code code(unsigned bits) const {
    const Code known = short_code(bits >> (kLongestCode - kLookupBits));
    if (known.length > 0) return known;
    unsigned first = 0;
    unsigned index = 0;
    for (std::uint8_t length = 1; length <= kLongestCode; ++length) {
      const unsigned count = table_.counts[length - 1];
      const unsigned rank = (bits >> (kLongestCode - length)) - first;
      if (rank < count) return {length, table_.symbols[index + rank]};
      index += count;
      first = (first + count) * 2;
    }
    return {};
  }

 private:
  HuffmanTable table_;
  std::array<Code, 1 << kLookupBits> short_codes_{};
};

// Passes over a block's AC coefficients. Their values are not needed, so one look-up passes all the
// codes that start within kLookupBits bits.
class AcSkipper {
 public:
  explicit AcSkipper(const HuffmanTable& table) : decoder_(table) {
    for (unsigned bits = 0; bits < jumps_.size(); ++bits) jumps_[bits] = jump_over(bits);
  }

  // False if the block is not valid. `reader` must hold kLongestCode bits, and does afterwards.
  bool skip_block(BitReader& reader) const {
    for (int done = 1; done != kCoefficients;) {
      const Jump jump = jumps_[reader.peek(kLookupBits)];
      reader.refill();
      const int reached = done + jump.coefficients;
      if (reached < kCoefficients) [[likely]] {
        reader.skip(jump.bits);
        done = reached;
      } else if (reached >= kEndsBlock && reached < kEndsBlock + kCoefficients) {
        reader.skip(jump.bits);
        return true;
      } else {
        // The code is a long one, or the block is full before the jump's last code.
        const Code code = decoder_.code(reader.peek(kLongestCode));
        reader.skip(code.length + code.value_bits());
        if (code.is_end_of_block()) return true;
        done += code.coefficients();
        if (done > kCoefficients) return false;
      }
    }
    return true;
  }

 private:
  // Added to Jump::coefficients if its last code ends the block.
  static constexpr int kEndsBlock = 2 * kCoefficients;

  struct Jump {
    std::uint8_t bits = 0;
    std::uint8_t coefficients = 0;
  };

  [[nodiscard]] Jump jump_over(unsigned bits) const {
    Jump jump;
    while (jump.bits < kLookupBits && jump.coefficients < kEndsBlock) {
      const Code code = decoder_.short_code((bits << jump.bits) % (1U << kLookupBits));
      const bool fits =
          code.is_end_of_block() || jump.coefficients + code.coefficients() < kCoefficients;
      if (!fits || jump.bits + code.length > kLookupBits) break;
      jump.bits += code.length + code.value_bits();
      jump.coefficients += code.is_end_of_block() ? kEndsBlock : code.coefficients();
    }
    return jump.bits > 0 ? jump : Jump{0, kCoefficients};
  }

  HuffmanDecoder decoder_;
  std::array<Jump, 1 << kLookupBits> jumps_;
};

class ComponentChecker {
 public:
  explicit ComponentChecker(const ScanComponent& component)
      : dc_decoder_(component.dc),
        ac_skipper_(component.ac),
        blocks_(component.blocks),
        most_dc_(kMostDc / component.dc_step + 1) {}

  void restart() { dc_ = 0; }

  // Reads the component's blocks of one MCU.
  bool check_blocks(BitReader& reader) {
    for (int i = 0; i < blocks_; ++i) {
      reader.refill();
      const Code code = dc_decoder_.code(reader.peek(kLongestCode));
      if (code.length == 0 || code.symbol > kMostDcBits) return false;
      reader.skip(code.length);
      // A difference from the last block's DC is negative if its first bit is 0.
      const int range = 1 << code.symbol;
      const auto value = static_cast<int>(reader.peek(kMostDcBits) >> (kMostDcBits - code.symbol));
      dc_ += value - (2 * value < range ? range - 1 : 0);
      reader.skip(code.symbol);
      if (std::abs(dc_) > most_dc_ || !ac_skipper_.skip_block(reader)) return false;
    }
    return true;
  }

 private:
  // A block's DC coefficient is 8 times its mean, which is within 128 of mid-grey.
  static constexpr int kMostDc = 8 * 128;

  HuffmanDecoder dc_decoder_;
  AcSkipper ac_skipper_;
  int blocks_;
  int most_dc_;
  int dc_ = 0;
};

bool is_sound_interval(std::string_view data, std::size_t mcus,
                       std::span<ComponentChecker> components, UnstuffedBytes& bytes) {
  for (ComponentChecker& component : components) component.restart();
  BitReader reader = bytes.start(data);
  for (std::size_t i = 0; i < mcus; ++i) {
    cancellation_point(kCoefficients);
    if (!bytes.make_room(reader)) return false;
    for (ComponentChecker& component : components) {
      if (!component.check_blocks(reader)) return false;
    }
  }
  return bytes.is_used_up(reader);
}

std::size_t mcus_in_interval(const ScanLayout& layout) {
  return layout.restart_interval == 0 ? layout.mcus : layout.restart_interval;
}

}  // namespace

std::size_t length_of_scan(std::string_view bytes, const ScanLayout& layout) {
  const std::size_t wanted = (layout.mcus - 1) / mcus_in_interval(layout);
  std::size_t restarts = 0;
  for (std::size_t at = find_marker(bytes, 0); at != std::string_view::npos;
       at = find_marker(bytes, at + 2)) {
    const auto marker = static_cast<unsigned char>(bytes[at + 1]);
    if (marker == kEndMarker && restarts == wanted) return at + 2;
    if (marker != kFirstRestartMarker + restarts++ % 8) break;
  }
  return 0;
}

bool is_sound_scan(std::string_view scan, const ScanLayout& layout) {
  for (const ScanComponent& component : layout.components) {
    if (!is_valid(component.dc) || !is_valid(component.ac)) return false;
  }
  std::vector<ComponentChecker> components(layout.components.begin(), layout.components.end());
  UnstuffedBytes bytes;
  for (std::size_t left = layout.mcus; left > 0;) {
    const std::size_t mcus = std::min(left, mcus_in_interval(layout));
    const std::size_t marker = find_marker(scan, 0);
    if (!is_sound_interval(scan.substr(0, marker), mcus, components, bytes)) return false;
    scan.remove_prefix(marker + 2);
    left -= mcus;
  }
  return true;
}

}  // namespace cytomill
