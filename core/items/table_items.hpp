#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/data/table/features.hpp"
#include "core/items/item_source.hpp"

namespace covey {

/// How a model's inputs take a table's columns: by its plan, or else an input for each column of
/// that name. Empty for a model without a plan that takes one array of numbers.
table_plan plan_of_inputs(const std::vector<tensor_spec>& inputs, const input_settings& settings);

/// The rows of a table as the values of a model's inputs, in the spellings that the model knows.
class table_feed {
public:
  /// `options.plan` comes from `plan_of_inputs`. Throws `input_error` as `readers_for` does.
  table_feed(std::shared_ptr<const parsed_table> table, table_options options,
             std::vector<tensor_spec> inputs);

  /// The table's last row is repeated to fill the count.
  std::vector<tensor_value> rows(std::uint64_t first, std::uint64_t count) const;

  /// For each column, its first cell that is of the wrong type, and so counts as missing.
  std::vector<std::string> unreadable_cells() const;

  /// For each column, its first category that the model lacks, gap where it had none, or value far
  /// out of range.
  std::vector<std::string> unfamiliar_cells() const;

  const std::shared_ptr<const parsed_table>& table() const { return table_; }

private:
  std::vector<std::string> findings(
      const std::function<const char*(const column_reader&, std::span<const cell>)>& judge) const;

  std::shared_ptr<const parsed_table> table_;
  std::shared_ptr<const table_options> options_;
  std::vector<tensor_spec> inputs_;
  std::vector<column_reader> columns_;
};

/// `settings.table.plan` comes from `plan_of_inputs`. Throws `input_error`.
table_feed open_table_feed(const std::filesystem::path& file, const input_settings& settings,
                           const std::vector<tensor_spec>& inputs);

/// Items of `batch` rows.
std::unique_ptr<item_source> table_items(table_feed feed, std::uint32_t batch, std::string warning);

/// As a request has it: numbers, or any texts.
using named_column = std::pair<std::string, tensor_value>;

/// `settings.table.plan` comes from `plan_of_inputs`. Throws `input_error`, also for a cell of the
/// wrong type.
std::vector<tensor_value> inputs_from_columns(const std::vector<named_column>& columns,
                                              const input_settings& settings,
                                              const std::vector<tensor_spec>& inputs);

}  // namespace covey
