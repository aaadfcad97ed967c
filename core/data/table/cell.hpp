#pragma once

#include <bit>
#include <cstdint>

namespace covey {

enum class cell_kind : std::uint8_t {
  missing,
  word,  ///< One of the column's first few thousand different texts, by its index.
  text,  ///< Any other, by its place in the table's store.
  date,
  either_date,   ///< Until the column's order of day and month is settled.
  either_point,  ///< 1.234, until the column's decimal mark is settled.
  either_comma,
  number,
};

/// A parsed cell in eight bytes: a number, or a NaN whose other bits hold a kind and an integer.
class cell {
public:
  cell() = default;
  explicit cell(double number) : bits_(std::bit_cast<std::uint64_t>(number)) {}
  constexpr cell(cell_kind kind, std::int64_t integer)
      : bits_((quiet_nan + static_cast<std::uint64_t>(kind)) << integer_bits |
              (static_cast<std::uint64_t>(integer) & ((std::uint64_t{1} << integer_bits) - 1))) {}

  cell_kind kind() const {
    const auto tag = (bits_ >> integer_bits) - quiet_nan;
    return tag < static_cast<std::uint64_t>(cell_kind::number) ? static_cast<cell_kind>(tag)
                                                               : cell_kind::number;
  }

  double number() const { return std::bit_cast<double>(bits_); }
  std::int64_t integer() const {
    return static_cast<std::int64_t>(bits_ << (64 - integer_bits)) >> (64 - integer_bits);
  }

  /// Days since 1970 stay below this for years of four digits, and above its negative.
  static constexpr std::int64_t most_days = 1 << 22;

  static cell either_date(std::int32_t day_first, std::int32_t month_first) {
    return {cell_kind::either_date,
            (day_first + most_days) * 2 * most_days + month_first + most_days};
  }

  cell as_date(bool day_first) const {
    return {cell_kind::date,
            (day_first ? integer() / (2 * most_days) : integer() % (2 * most_days)) - most_days};
  }

private:
  static constexpr int integer_bits = 48;
  static constexpr std::uint64_t quiet_nan = 0x7ff8;

  std::uint64_t bits_ = quiet_nan << integer_bits;
};

}  // namespace covey
