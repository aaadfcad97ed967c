#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "core/data/classes.hpp"
#include "core/data/format.hpp"
#include "core/data/readers/labels.hpp"
#include "core/data/table/features.hpp"
#include "core/data/table/reading.hpp"
#include "core/data/table/spelling.hpp"
#include "core/error.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

/// If fewer than one label in this many is a word, the words are more likely typos than classes.
constexpr std::size_t rarest_words = 20;

std::string place_of(const parsed_table& table, std::size_t index) {
  return table.place_of(table.row(index));
}

/// Refuses words among labels that are meant to be numbers.
void check_words(const parsed_table& table, std::optional<task_kind> task,
                 const stored_data& data) {
  std::vector<std::optional<written_number>> numbers(data.class_names.size());
  std::ranges::transform(data.class_names, numbers.begin(), read_number);
  if (task != task_kind::regression &&
      std::ranges::none_of(numbers, [](auto& number) { return number.has_value(); }))
    return;
  const auto is_word = [&](auto label) { return !numbers[label]; };
  const auto first = std::ranges::find_if(data.labels, is_word);
  std::vector<float> values;
  values.reserve(data.labels.size());
  for (const auto label : data.labels)
    values.push_back(static_cast<float>(numbers[label].value_or(written_number{}).value));
  const bool is_typo = std::ranges::count_if(data.labels, is_word) * rarest_words < data.size ||
                       many_fractions(values);
  if (first == data.labels.end() || (task ? task != task_kind::regression : !is_typo)) return;
  throw input_error(
      "{}: the label {} is not a plain number; if it is a class, set data.task = "
      "\"classification\"",
      place_of(table, first - data.labels.begin()), private_cell(data.class_names[*first]));
}

void read_class_names(const parsed_table& table, std::optional<task_kind> task, stored_data& data) {
  std::map<std::string, std::int32_t> known;
  std::vector<std::int32_t> by_word(table.columns.back().words.size(), -1);
  const auto label_of = [&](cell name) {
    const auto [found, is_new] =
        known.try_emplace(table.text_of(table.features, name), known.size());
    if (is_new) data.class_names.push_back(found->first);
    if (name.kind() == cell_kind::word) by_word[name.integer()] = found->second;
    return found->second;
  };
  data.labels.reserve(table.rows);
  for (const auto name : table.all_labels()) {
    const bool is_known = name.kind() == cell_kind::word && by_word[name.integer()] >= 0;
    data.labels.push_back(is_known ? by_word[name.integer()] : label_of(name));
    if (known.size() <= most_classes) continue;
    data.size = data.labels.size();
    check_words(table, task, data);
    throw input_error("{}: it has over {} different labels", table.origin, most_classes);
  }
  check_words(table, task, data);
  if (const auto twins = confusable_pair(merge_classes({&data.class_names, 1}))) {
    const auto label = places_in(data.class_names, {twins->second}).front();
    throw input_error(
        "{}: ambiguous: the labels {} and {} differ only in case or spaces; spell them alike",
        place_of(table, std::ranges::find(data.labels, label) - data.labels.begin()),
        private_cell(twins->second), private_cell(twins->first));
  }
}

void read_labels(const parsed_table& table, std::optional<task_kind> task, stored_data& data) {
  const auto& column = table.columns.back();
  if (!column.has_values) return read_class_names(table, task, data);
  if (!column.problem.empty()) throw input_error("{}", column.problem);
  std::vector<float> numbers;
  numbers.reserve(table.rows);
  for (const auto label : table.all_labels()) {
    if (label.kind() != cell_kind::number)
      throw input_error("{}: the label {} is not a plain number", place_of(table, numbers.size()),
                        private_cell(table.text_of(table.features, label)));
    numbers.push_back(static_cast<float>(label.number()));
  }
  constexpr std::size_t fewest_summed = 20;
  const auto others = std::span(numbers).first(numbers.size() - 1);
  if (const auto sum = std::accumulate(others.begin(), others.end(), 0.0);
      others.size() >= fewest_summed && sum > 3 * std::abs(std::ranges::max(others)) &&
      std::abs(numbers.back() - sum) < 1e-5 * sum) {
    throw input_error("{}: this row's label is the sum of all others; remove the row of totals",
                      place_of(table, others.size()));
  }
  set_labels(
      std::move(numbers), task, [&](auto index) { return place_of(table, index); }, data);
}

std::optional<part_files> find_table(const std::filesystem::path& place, part_name part) {
  return find_file(place, part, is_table_file);
}

stored_data read_samples(const part_files& files, const data_options& options) {
  const auto table = read_table(files.paths[0], options);
  stored_data data{.origin = table->origin,
                   .size = table->rows,
                   .shape = {table->features, 1, 1},
                   .warnings = table->warnings,
                   .table = table};
  data.read = [table](std::size_t index, std::span<float> out) {
    read_plain_row(*table, index, out);
  };
  for (std::size_t column = 0; column < table->features; ++column)
    data.columns.push_back(table->columns[column].name);
  if (table->has_label) read_labels(*table, options.task, data);
  return data;
}

}  // namespace

const data_format table_format{find_table, read_samples};

}  // namespace covey
