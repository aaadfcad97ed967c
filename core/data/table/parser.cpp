#include "core/data/table/parser.hpp"

#include <utility>

namespace covey {
namespace {

// These bound the memory of dictionaries. The texts beyond them are kept on disk.
constexpr std::size_t most_words = 4096;
constexpr std::size_t longest_word = 256;
constexpr std::size_t most_word_bytes = 24 << 20;
constexpr std::size_t bytes_beside_a_word = 128;

constexpr cell empty_cell(cell_kind::missing, -1);

constexpr std::size_t cells_in_a_block = 1 << 16;
constexpr std::size_t recent_words = 256;

/// The commonest spelling of a date is worth a short cut.
std::optional<std::int32_t> plain_iso_date(std::string_view text) {
  if (text.size() != 10 || text[4] != '-' || text[7] != '-') return {};
  bool has_digits = true;
  const auto pair = [&](std::size_t at) {
    const unsigned tens = text[at] - '0';
    const unsigned ones = text[at + 1] - '0';
    has_digits = has_digits && tens < 10 && ones < 10;
    return 10 * tens + ones;
  };
  const auto days = days_since_1970(100 * pair(0) + pair(2), pair(5), pair(8));
  return has_digits ? days : std::nullopt;
}

std::vector<table_column> named(const std::vector<wanted_column>& wanted) {
  std::vector<table_column> columns(wanted.size());
  for (std::size_t at = 0; at < columns.size(); ++at) columns[at].name = wanted[at].name;
  return columns;
}

}  // namespace

table_parser::table_parser(std::string origin, std::vector<wanted_column> columns,
                           std::size_t features, bool has_label)
    : wanted_(std::move(columns)),
      table_{std::move(origin), named(wanted_), features, has_label},
      evidence_(wanted_.size()),
      known_(wanted_.size()),
      recent_(wanted_.size() * recent_words, -1),
      summary_(table_.columns) {}

[[gnu::always_inline]] inline cell table_parser::parse(std::size_t column, source_cell given,
                                                       std::uint64_t line) {
  const auto text = given.text;
  if (!wanted_[column].is_text && !given.is_typed) {
    if (const auto number = short_number(text)) {
      table_.columns[column].has_values = true;
      return evidence_[column].note(*number, text, line);
    }
  }
  if (const auto days = wanted_[column].is_text ? std::nullopt : plain_iso_date(text)) {
    table_.columns[column].has_values = true;
    return {cell_kind::date, *days};
  }
  std::size_t hash = 0;
  for (const char letter : text.substr(0, longest_word))
    hash = hash * 31 + static_cast<unsigned char>(letter);
  auto& recent = recent_[column * recent_words + hash % recent_words];
  if (recent >= 0 && table_.columns[column].words[recent] == text) return {cell_kind::word, recent};
  const auto value = parse_other(column, given, line);
  if (value.kind() == cell_kind::word) recent = static_cast<std::int16_t>(value.integer());
  return value;
}

void table_parser::add(const source_row& row) {
  const auto width = wanted_.size();
  if (block_.size() <= filled_ + width) block_.resize(filled_ + width + 1);
  auto* out = &block_[filled_];
  for (std::size_t column = 0; column < width; ++column) {
    const auto place = wanted_[column].place;
    out[column] = place < row.cells.size() ? parse(column, row.cells[place], row.line) : empty_cell;
  }
  out[width] = cell(static_cast<double>(row.line));
  if (table_.has_label) labels_.append(std::as_bytes(std::span(&out[width - 1], 1)));
  ++table_.rows;
  filled_ += width + 1;
  if (filled_ >= cells_in_a_block) store_block();
}

void table_parser::store_block() {
  if (storing_.valid()) storing_.get();
  block_.swap(stored_block_);
  const auto policy = filled_ >= cells_in_a_block ? std::launch::async : std::launch::deferred;
  storing_ =
      std::async(policy, [this, rows = std::span(stored_block_).first(std::exchange(filled_, 0))] {
        if (table_.has_label) summary_.add(rows);
        cells_.append(std::as_bytes(rows));
      });
}

cell table_parser::parse_other(std::size_t column, source_cell given, std::uint64_t line) {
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

parsed_table table_parser::finish(const table_options& options, char separator) {
  store_block();
  storing_.get();
  column_evidence::settle(evidence_, options.dialect, separator, table_);
  if (table_.has_label) table_.summary = summary_.finish(table_, options);
  table_.labels = labels_.finish();
  table_.cells = cells_.finish();
  table_.texts = texts_.finish();
  return std::move(table_);
}

}  // namespace covey
