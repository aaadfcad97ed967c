#include "core/data/table/summary.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cctype>
#include <cmath>
#include <map>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "core/data/table/parsed_table.hpp"
#include "core/data/table/spelling.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

/// A column is of numbers, or of dates, if at least this share of its filled cells is.
constexpr double typical_share = 0.8;

/// "id" for "patient_id", "Patient ID" and "patientId", but "paid" for "paid".
std::string last_word(const std::string& name) {
  const auto is = [&](std::size_t at, int (*test)(int)) {
    return test(static_cast<unsigned char>(name[at])) != 0;
  };
  auto end = name.size();
  while (end > 0 && !is(end - 1, isalpha)) --end;
  auto start = end;
  while (start > 0 && is(start - 1, isalpha) &&
         !(start < end && is(start, isupper) && is(start - 1, islower)))
    --start;
  return lower_case(name.substr(start, end - start));
}

/// The share of its values that must differ for a column of that name to be an identifier. One
/// person's may repeat, and a "body mass index" is none.
std::optional<double> identifying_share(const std::string& name) {
  constexpr std::array sure{"id", "uuid", "guid", "mrn", "ssn", "unnamed"};
  constexpr std::array possible{"no", "nr", "num", "number", "index", "key", "row", "name"};
  const auto word = last_word(name);
  if (std::ranges::count(sure, word) > 0) return 0.1;
  return std::ranges::count(possible, word) > 0 ? std::optional(0.95) : std::nullopt;
}

}  // namespace

/// Sums about the first value, which spares each cell a division.
struct running_moments {
  std::uint64_t count = 0;
  double origin = 0;
  double sum = 0;
  double squares = 0;

  void add(double value) {
    if (count++ == 0) origin = value;
    sum += value - origin;
    squares += (value - origin) * (value - origin);
  }

  moments total() const {
    const auto shift = count == 0 ? 0 : sum / static_cast<double>(count);
    return {count, origin + shift, std::max(0.0, squares - shift * sum)};
  }
};

class summariser::tally {
public:
  explicit tally(const std::string& name) : identifying_share_(identifying_share(name)) {}

  [[gnu::always_inline]] void add(cell value, double line) {
    const auto kind = value.kind();
    if (kind == cell_kind::missing) return;
    if (sampled_ < most_sampled && identifying_share_) sample(value);
    if (kind == cell_kind::word || kind == cell_kind::text) {
      if (kind == cell_kind::word && std::cmp_greater_equal(value.integer(), words_.size()))
        words_.resize(value.integer() + 1);
      auto& seen = kind == cell_kind::word ? words_[value.integer()] : texts_;
      if (seen.rows++ == 0) seen.line = line;
    } else if (kind == cell_kind::date || kind == cell_kind::either_date) {
      date_line_ = std::min(date_line_, line);
      for (const bool day_first : {false, true})
        days_[day_first ? 1 : 0].add(static_cast<double>(
            (kind == cell_kind::date ? value : value.as_date(day_first)).integer()));
    } else {
      number_line_ = std::min(number_line_, line);
      const auto number =
          kind == cell_kind::number ? value.number() : static_cast<double>(value.integer()) * 1e-3;
      as_decimals_[kind == cell_kind::number         ? 0
                   : kind == cell_kind::either_point ? 1
                                                     : 2]
          .add(number);
      if (has_only_serials_) has_only_serials_ = is_serial_date(number);
      if (is_binary_) is_binary_ = number == 0 || number == 1;
    }
  }

  void settle(const table_column& column) {
    column_ = &column;
    words_.resize(column.words.size());
    dates_ = days_[column.is_day_first ? 1 : 0].total();
    const std::size_t decimal = column.decimal_mark == '.' ? 1 : 2;
    const auto thousands = as_decimals_[3 - decimal].total();
    numbers_ = as_decimals_[0].total();
    numbers_ += as_decimals_[decimal].total();
    numbers_ += {thousands.count, thousands.mean * 1e3, thousands.squares * 1e6};
    is_binary_ = is_binary_ && thousands.count == 0;
    if (as_decimals_[decimal].count > 0) identifying_share_.reset();
  }

  moments numbers() const { return numbers_; }

  column_summary summary(const parsed_table& table, const table_options& options) const {
    const auto stated = stated_type_of(column_->name, options);
    column_summary found{column_->name, stated.value_or(own_type())};
    if (found.type == column_type::ignore) return found;
    found.problem = without_cells(column_->problem);
    found.is_identifier = !stated && found.type != column_type::date && is_identifier();
    if (found.type == column_type::category) {
      found.filled = numbers_.count + dates_.count + count_words([](auto&) { return true; }).rows;
      found.has_numbers = numbers_.count + count_words([](auto& word) {
                                             return read_number(word).has_value();
                                           }).rows >
                          0;
    } else {
      describe_values(table.origin, found);
    }
    found.missing = table.rows - found.filled;
    if (found.is_identifier || found.filled < options.min_category_rows) found.values = {};
    if (!found.is_identifier &&
        (found.type == column_type::category || found.type == column_type::boolean)) {
      found.spellings = common_spellings(options.min_category_rows);
    }
    return found;
  }

private:
  static constexpr std::size_t most_sampled = 2000;

  struct occurrences {
    std::uint64_t rows = 0;
    double line = HUGE_VAL;  ///< Of the first.

    void add(const occurrences& more) {
      *this = {rows + more.rows, more.rows > 0 ? std::min(line, more.line) : line};
    }
  };

  void sample(cell value) {
    ++sampled_;
    distinct_.insert(std::bit_cast<std::uint64_t>(value));
    if (value.kind() == cell_kind::number && value.number() != std::floor(value.number()))
      identifying_share_.reset();
  }

  bool is_identifier() const {
    constexpr std::size_t fewest = 20;
    return identifying_share_ && distinct_.size() >= std::clamp<std::size_t>(sampled_, 3, fewest) &&
           static_cast<double>(distinct_.size()) >=
               *identifying_share_ * static_cast<double>(sampled_);
  }

  /// `counts` is also asked about the texts beyond the dictionary, as if they were empty.
  occurrences count_words(auto counts) const {
    const std::string other;
    auto sum = counts(other) ? texts_ : occurrences{};
    for (std::size_t at = 0; at < words_.size(); ++at) {
      if (words_[at].rows > 0 && counts(column_->words[at])) sum.add(words_[at]);
    }
    return sum;
  }

  static bool is_true_or_false(const std::string& word) {
    return read_true_or_false(word).has_value();
  }

  column_type own_type() const {
    const auto words = count_words([](auto& word) { return !is_placeholder(word); }).rows;
    const auto truths = count_words([](auto& word) { return read_truth(word).has_value(); }).rows;
    if (truths > 0 && truths == count_words([](auto&) { return true; }).rows && is_binary_ &&
        dates_.count == 0)
      return column_type::boolean;
    const auto enough = typical_share * static_cast<double>(numbers_.count + dates_.count + words);
    if (dates_.count > 0 && static_cast<double>(dates_.count) >= enough) return column_type::date;
    if (numbers_.count == 0)
      return words > 0 || dates_.count > 0 || count_words(is_placeholder).rows > 0
                 ? column_type::category
                 : column_type::number;
    return static_cast<double>(numbers_.count + count_words(is_true_or_false).rows) >= enough
               ? column_type::number
               : column_type::category;
  }

  void describe_values(const std::string& origin, column_summary& found) const {
    const bool is_date = found.type == column_type::date;
    const auto value_of = [&](const std::string& word) {
      return found.type == column_type::boolean || (!is_date && is_true_or_false(word))
                 ? read_truth(word)
                 : std::nullopt;
    };
    found.values = is_date ? dates_ : numbers_;
    const bool has_serials = is_date && has_only_serials_;
    if (has_serials)
      found.values += {numbers_.count, numbers_.mean - serial_of_1970, numbers_.squares};
    for (const bool truth : {false, true}) {
      found.values += {count_words([&](auto& word) { return value_of(word) == truth; }).rows,
                       truth ? 1.0 : 0.0};
    }
    found.filled = found.values.count;
    found.is_binary = is_binary_ && !is_date;
    found.is_numeric = !is_date && count_words([&](auto& word) {
                                     return value_of(word) && !is_true_or_false(word);
                                   }).rows == 0;

    auto strays = count_words([&](auto& word) { return !value_of(word) && !is_placeholder(word); });
    if (!has_serials)
      strays.add(is_date ? occurrences{numbers_.count, number_line_}
                         : occurrences{dates_.count, date_line_});
    if (found.type == column_type::boolean && !is_binary_) {
      found.problem =
          fmt::format("{}: column \"{}\" is to be boolean, but has other numbers than 0 and 1",
                      origin, found.name);
    } else if (strays.rows > 0) {
      found.warning =
          fmt::format("{}:{:.0f}: in column \"{}\", this cell is no {}, and counts as missing{}",
                      origin, strays.line, found.name, name_of(found.type),
                      strays.rows > 1 ? fmt::format(", as do {} more", strays.rows - 1) : "");
    } else if (is_date && column_->has_short_years) {
      found.warning = fmt::format(
          "{}: column \"{}\" has years of two digits, which are taken to lie from 1950 to 2049",
          origin, found.name);
    }
  }

  /// A rare spelling adds its rows to the commonest of its category.
  std::vector<spelling_count> common_spellings(std::uint64_t least) const {
    std::vector<std::size_t> order(words_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](auto at) { return words_[at].rows; });
    std::vector<spelling_count> all;
    std::map<std::string, std::size_t> commonest;
    for (const auto at : order) {
      const auto [first, is_new] =
          commonest.try_emplace(category_key(column_->words[at]), all.size());
      if (is_new || words_[at].rows >= least) {
        all.push_back({column_->words[at], words_[at].rows});
      } else {
        all[first->second].rows += words_[at].rows;
      }
    }
    std::erase_if(all, [&](const auto& each) { return each.rows < least; });
    all.resize(std::min(all.size(), 2 * most_categories));
    return all;
  }

  const table_column* column_ = nullptr;
  std::optional<double> identifying_share_;
  std::unordered_set<std::uint64_t> distinct_;
  std::size_t sampled_ = 0;
  std::array<running_moments, 3>
      as_decimals_;                      ///< Sure numbers, those like 1.234, and those like 1,234.
  std::array<running_moments, 2> days_;  ///< With the month first, and with the day first.
  moments numbers_;                      ///< Once settled, as is the next.
  moments dates_;
  double number_line_ = HUGE_VAL;
  double date_line_ = HUGE_VAL;
  bool is_binary_ = true;
  bool has_only_serials_ = true;
  std::vector<occurrences> words_;
  occurrences texts_;
};

summariser::summariser(const std::vector<table_column>& columns) {
  for (const auto& column : columns) tallies_.emplace_back(column.name);
}

summariser::~summariser() = default;

void summariser::add(std::span<const cell> rows) {
  // A column at a time, since its cells are alike and so take the same branches.
  const auto width = tallies_.size() + 1;
  for (std::size_t column = 0; column < tallies_.size(); ++column) {
    auto& own = tallies_[column];
    for (std::size_t row = 0; row < rows.size(); row += width)
      own.add(rows[row + column], rows[row + width - 1].number());
  }
}

table_summary summariser::finish(const parsed_table& table, const table_options& options) {
  for (std::size_t column = 0; column < tallies_.size(); ++column)
    tallies_[column].settle(table.columns[column]);
  table_summary summary;
  for (std::size_t column = 0; column < table.features; ++column)
    summary.columns.push_back(tallies_[column].summary(table, options));
  if (!table.has_label) return summary;
  summary.target = table.columns.back().name;
  if (table.rows >= options.min_category_rows) summary.targets = tallies_.back().numbers();
  return summary;
}

std::optional<column_type> stated_type_of(const std::string& column, const table_options& options) {
  for (const auto& [name, type] : options.types) {
    if (name == column || folded(name) == folded(column)) return type;
  }
  return {};
}

}  // namespace covey
