#include "core/data/table/parser.hpp"

#include <utility>

namespace covey {
namespace {

// These bound the memory of dictionaries. The texts beyond them are kept on disk.
constexpr std::size_t most_words = 4096;
constexpr std::size_t longest_word = 256;
constexpr std::size_t most_word_bytes = 24 << 20;
constexpr std::size_t bytes_beside_a_word = 128;

const cell empty_cell(cell_kind::missing, -1);

}  // namespace

table_parser::table_parser(std::string origin, std::vector<wanted_column> columns)
    : wanted_(std::move(columns)),
      table_{std::move(origin)},
      evidence_(wanted_.size()),
      known_(wanted_.size()),
      row_(wanted_.size() + 1) {
  for (const auto& column : wanted_) table_.columns.push_back({column.name});
}

void table_parser::add(const source_row& row) {
  for (std::size_t column = 0; column < wanted_.size(); ++column) {
    const auto place = wanted_[column].place;
    row_[column] =
        place < row.cells.size() ? parse(column, row.cells[place], row.line) : empty_cell;
  }
  row_.back() = cell(static_cast<double>(row.line));
  cells_.append(std::as_bytes(std::span(row_)));
  ++table_.rows;
}

cell table_parser::parse(std::size_t column, source_cell given, std::uint64_t line) {
  given.text = trimmed(given.text);
  if (given.text.empty()) return empty_cell;
  // Most cells are what their first character suggests, which saves them the other attempt.
  const bool starts_as_value = given.text[0] >= '-' && given.text[0] <= '9';
  auto value = starts_as_value ? parse_value(column, given, line) : std::nullopt;
  if (value) return *value;
  if (const auto found = known_[column].find(given.text); found != known_[column].end())
    return found->second;
  if (!starts_as_value) value = parse_value(column, given, line);
  return value ? *value : keep_text(column, given.text);
}

std::optional<cell> table_parser::parse_value(std::size_t column, source_cell given,
                                              std::uint64_t line) {
  if (wanted_[column].is_text) return {};
  if (const auto number = read_number(given.text)) {
    table_.columns[column].has_values = true;
    if (given.is_typed) return cell(number->value / (number->is_ambiguous ? 1000 : 1));
    return evidence_[column].note(*number, given.text, line);
  }
  const auto date = read_date(given.text);
  if (!date) return {};
  table_.columns[column].has_values = true;
  return evidence_[column].note(*date, given.text, line);
}

cell table_parser::keep_text(std::size_t column, std::string_view text) {
  auto& words = table_.columns[column].words;
  const bool has_room = words.size() < most_words && text.size() <= longest_word &&
                        (word_bytes_ < most_word_bytes || words.size() < most_categories);
  if (const bool missing = is_missing(text); missing || has_room) {
    word_bytes_ += 2 * text.size() + bytes_beside_a_word;
    words.emplace_back(text);
    return known_[column][words.back()] = {missing ? cell_kind::missing : cell_kind::word,
                                           std::ssize(words) - 1};
  }
  const auto size = static_cast<std::uint32_t>(text.size());
  texts_.append(std::as_bytes(std::span(&size, 1)));
  texts_.append(std::as_bytes(std::span(text)));
  return {cell_kind::text,
          std::exchange(text_bytes_, text_bytes_ + std::int64_t{sizeof size} + size)};
}

parsed_table table_parser::finish(const table_dialect& dialect, char separator) {
  column_evidence::settle(evidence_, dialect, separator, table_);
  table_.cells = cells_.finish();
  table_.texts = texts_.finish();
  return std::move(table_);
}

}  // namespace covey
