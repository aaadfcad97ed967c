#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/data/table/parsed_table.hpp"
#include "core/data/table/spelling.hpp"

namespace covey {

/// What a column's cells show of its decimal mark and its order of day and month.
class column_evidence {
public:
  cell note(const written_number& number, std::string_view text, std::uint64_t line) {
    if (number.mark != 0) decimal_.note(number.mark == '.', number.is_ambiguous, text, line);
    if (!number.is_ambiguous) return cell(number.value);
    return {number.mark == '.' ? cell_kind::either_point : cell_kind::either_comma,
            static_cast<std::int64_t>(number.value)};
  }

  cell note(const written_date& date, std::string_view text, std::uint64_t line);

  /// Settles each column by its own cells, or else by the other columns', by the dialect, and by
  /// what is usual with that separator between cells. Where none does, the column has a problem.
  static void settle(std::span<const column_evidence> evidence, const table_dialect& dialect,
                     char separator, parsed_table& table);

private:
  struct example {
    std::uint64_t line = 0;  ///< Zero if there is none.
    std::string text;
  };

  /// Between two conventions, of which the first is the decimal point, or the day first.
  struct choice {
    std::array<example, 2> sure;
    std::array<example, 2> open;  ///< By the convention that it would have if taken at face value.

    void note(bool is_first, bool is_open, std::string_view text, std::uint64_t line) {
      if (auto& seen = (is_open ? open : sure)[is_first ? 0 : 1]; seen.line == 0)
        seen = {line, std::string(text)};
    }

    std::optional<bool> shown() const;
    const example& any_open() const { return open[open[0].line > 0 ? 0 : 1]; }
    bool only_open(std::size_t side) const {
      return open[side].line > 0 && open[1 - side].line == 0;
    }
  };

  choice decimal_;
  choice order_;
  bool has_short_years_ = false;
};

}  // namespace covey
