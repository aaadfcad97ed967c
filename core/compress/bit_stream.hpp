#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

// Bits fill each byte from its lowest, and a number's lowest bit comes first.

namespace covey {

static_assert(std::endian::native == std::endian::little);

/// The most bits that one 8-byte access holds wherever in a byte it starts.
inline constexpr unsigned widest_field = 56;

constexpr std::uint64_t low_bits(std::uint64_t value, unsigned width) {
  return value & ((std::uint64_t{1} << width) - 1);
}

class bit_writer {
public:
  /// The buffer needs 8 bytes beyond the last one written.
  explicit bit_writer(std::byte* buffer) : begin_(buffer), next_(buffer) {}

  /// `value` fits in `width` bits, at most `widest_field`.
  void put(std::uint64_t value, unsigned width) {
    pending_ |= value << used_;
    used_ += width;
    std::memcpy(next_, &pending_, sizeof pending_);
    next_ += used_ / 8;
    pending_ >>= used_ & ~7U;
    used_ %= 8;
  }

  /// The bytes written, with the last one padded with zeros.
  std::span<const std::byte> bytes() const { return {begin_, next_ + (used_ > 0)}; }

private:
  std::byte* begin_;
  std::byte* next_;
  std::uint64_t pending_ = 0;
  unsigned used_ = 0;
};

/// Reads zeros beyond the end, so that a caller may check `overrun` once after several fields.
class bit_reader {
public:
  explicit bit_reader(std::span<const std::byte> bytes) : bytes_(bytes) {}

  /// The next `widest_field` bits.
  std::uint64_t peek() const {
    const auto at = position_ / 8;
    std::uint64_t word = 0;
    if (at + sizeof word <= bytes_.size()) {
      std::memcpy(&word, &bytes_[at], sizeof word);
    } else {
      for (auto i = bytes_.size(); i > at; --i) {
        word = word << 8 | std::to_integer<std::uint64_t>(bytes_[i - 1]);
      }
    }
    return low_bits(word >> position_ % 8, widest_field);
  }

  void skip(unsigned width) { position_ += width; }

  std::uint64_t take(unsigned width) {
    const auto value = low_bits(peek(), width);
    skip(width);
    return value;
  }

  /// Takes zeros up to and including the next one bit, and returns how many zeros there were.
  std::uint64_t take_unary() {
    std::uint64_t zeros = 0;
    for (; peek() == 0 && !overrun(); zeros += widest_field) skip(widest_field);
    const auto rest = static_cast<unsigned>(std::countr_zero(peek()));
    skip(rest + 1);
    return zeros + rest;
  }

  bool overrun() const { return position_ > 8 * bytes_.size(); }

  /// Valid only without an `overrun`.
  std::size_t bits_left() const { return 8 * bytes_.size() - position_; }

private:
  std::span<const std::byte> bytes_;
  std::size_t position_ = 0;
};

}  // namespace covey
