#include "core/data/table/features.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/data/table/spelling.hpp"
#include "core/error.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

constexpr double no_value = std::numeric_limits<double>::quiet_NaN();

double true_or_false(const std::string& text) {
  const auto truth = read_true_or_false(text);
  return !truth ? no_value : *truth ? 1 : 0;
}

double plain_value(const parsed_table& table, std::size_t column, cell value) {
  return value.kind() == cell_kind::number ? value.number()
                                           : true_or_false(table.text_of(column, value));
}

}  // namespace

column_reader::column_reader(const parsed_table& table, std::optional<std::size_t> place,
                             const column_plan& plan)
    : table_(&table), place_(place), plan_(&plan) {
  for (std::size_t at = 0; at < plan.categories.size(); ++at) {
    for (const auto& spelling : plan.categories[at]) categories_[category_key(spelling)] = at;
  }
  if (!place) return;
  for (const auto& word : table.columns[*place].words) words_.push_back(meaning_of(word));
}

double column_reader::meaning_of(const std::string& text) const {
  if (plan_->type == column_type::number) return true_or_false(text);
  if (plan_->type == column_type::boolean) {
    const auto truth = read_truth(text);
    return !truth ? no_value : *truth ? 1 : 0;
  }
  const auto found = categories_.find(category_key(text));
  return found == categories_.end() ? no_value : static_cast<double>(found->second);
}

double column_reader::meaning_of(cell text) const {
  if (text.kind() == cell_kind::missing) return no_value;
  return text.kind() == cell_kind::word ? words_[text.integer()]
                                        : meaning_of(table_->text_of(place_.value_or(0), text));
}

double column_reader::value(std::span<const cell> row) const {
  if (!place_) return no_value;
  const auto given = row[*place_];
  if (plan_->type == column_type::date && is_serial_date(given.number()))
    return std::floor(given.number()) - serial_of_1970;
  if (plan_->type == column_type::date)
    return given.kind() == cell_kind::date ? static_cast<double>(given.integer()) : no_value;
  if (given.kind() != cell_kind::number) return meaning_of(given);
  return plan_->type == column_type::number || given.number() == 0 || given.number() == 1
             ? given.number()
             : no_value;
}

std::optional<std::size_t> column_reader::category(std::span<const cell> row) const {
  const auto index = place_ ? meaning_of(row[*place_]) : no_value;
  return std::isnan(index) ? std::nullopt : std::optional(static_cast<std::size_t>(index));
}

bool column_reader::is_missing(std::span<const cell> row) const {
  if (!place_ || row[*place_].kind() == cell_kind::missing) return true;
  return plan_->has_value() && row[*place_].kind() == cell_kind::word && is_placeholder(text(row));
}

std::vector<column_reader> readers_for(const parsed_table& table, const table_options& options) {
  std::map<std::string, std::size_t> places;
  for (std::size_t at = 0; at < table.features; ++at) places[table.columns[at].name] = at;
  for (std::size_t at = 0; at < table.features; ++at)
    places.emplace(folded(table.columns[at].name), at);
  std::vector<column_reader> readers;
  std::vector<std::string> problems;
  for (const auto& column : options.plan.columns) {
    if (column.type == column_type::ignore) continue;
    const auto found =
        places.find(places.contains(column.name) ? column.name : folded(column.name));
    const bool is_read = found != places.end() && column.left_out.empty();
    readers.emplace_back(table, is_read ? std::optional(found->second) : std::nullopt, column);
    if (is_read && !table.columns[found->second].problem.empty())
      problems.push_back(table.columns[found->second].problem);
    if (found == places.end() && column.left_out.empty() && !stated_type_of(column.name, options)) {
      problems.push_back(
          fmt::format("{}: it lacks the model's column \"{}\"", table.origin, column.name));
    }
  }
  if (!problems.empty()) throw input_error("{}", fmt::join(problems, ". "));
  return readers;
}

void encode_row(std::span<const column_reader> columns, std::span<const cell> row,
                std::span<float> out) {
  std::ranges::fill(out, 0.0F);
  std::size_t next = 0;
  for (const auto& column : columns) {
    if (!column.plan().has_value()) continue;
    const auto value = static_cast<float>(column.value(row));
    out[next++] = std::isnan(value) ? 0 : (value - column.plan().mean) * column.plan().factor;
  }
  for (const auto& column : columns) {
    if (column.plan().has_value() && column.plan().flags_missing)
      out[next++] = std::isnan(column.value(row)) ? 1 : 0;
  }
  for (const auto& column : columns) {
    if (column.plan().has_value()) continue;
    if (const auto index = column.category(row)) out[next + *index] = 1;
    next += column.plan().categories.size();
    if (column.plan().flags_missing) out[next++] = column.is_missing(row) ? 1 : 0;
  }
}

void read_plain_row(const parsed_table& table, std::uint64_t index, std::span<float> out) {
  const auto row = table.row(index);
  for (std::size_t column = 0; column < out.size(); ++column)
    out[column] = static_cast<float>(plain_value(table, column, row[column]));
}

void require_plain_numbers(const parsed_table& table) {
  table.for_each_row([&](std::span<const cell> row) {
    for (std::size_t column = 0; column < table.features; ++column) {
      if (!std::isnan(plain_value(table, column, row[column]))) continue;
      throw input_error(
          "{}: column \"{}\" has {}, which is {}; a model file from elsewhere, or data.mean or "
          "data.std, needs plain numbers: change the cell, or name the column in data.ignore",
          table.place_of(row), table.columns[column].name,
          private_cell(table.text_of(column, row[column])),
          row[column].kind() == cell_kind::missing ? "a missing value (NaN)"
                                                   : "not a number, or not a finite float32");
    }
  });
  for (const auto& column : std::span(table.columns).first(table.features)) {
    if (!column.problem.empty()) throw input_error("{}", column.problem);
  }
}

}  // namespace covey
