#include "core/items/table_items.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <utility>

#include "core/data/table/header.hpp"
#include "core/data/table/parser.hpp"
#include "core/data/table/reading.hpp"
#include "core/error.hpp"
#include "core/formats/conversion.hpp"
#include "core/formats/stored_array.hpp"
#include "core/onnx/encoded_value.hpp"

namespace covey {
namespace {

tensor_shape shape_for(const tensor_spec& input, std::uint64_t rows, std::size_t width) {
  auto shape =
      input.any_rank || input.shape.empty() ? tensor_shape{free_axis, free_axis} : input.shape;
  shape[0] = static_cast<std::int64_t>(rows);
  if (shape.size() > 1 && shape[1] == free_axis) shape[1] = static_cast<std::int64_t>(width);
  std::ranges::replace(shape, free_axis, 1);
  if (element_count(shape) == rows * width) return shape;
  throw input_error(
      "a table's column cannot fill the model's input \"{}\", which is {}; give the inputs as a "
      ".npz file",
      input.name, describe(input));
}

std::string spelling_of(const column_reader& column, std::span<const cell> row) {
  const auto& plan = column.plan();
  if (plan.type == column_type::category) {
    if (const auto index = column.category(row)) return plan.categories[*index].at(0);
    return column.is_missing(row) && !plan.categories.empty() ? "" : column.text(row);
  }
  const auto value = column.value(row);
  if (std::isnan(value)) return "";
  return plan.type == column_type::date ? iso_date(static_cast<std::int32_t>(value))
                                        : std::string(truth_spellings.at(value != 0 ? 1 : 0));
}

bool is_read(const column_plan& column) { return column.left_out.empty(); }

class table_source final : public item_source {
public:
  table_source(table_feed feed, std::uint32_t batch, std::string warning)
      : feed_(std::move(feed)), batch_(batch), warning_(std::move(warning)) {}

  std::optional<input_item> next() override {
    const auto first = number_ * batch_;
    if (first >= feed_.table()->rows) return {};
    return input_item{.inputs = feed_.rows(first, batch_),
                      .number = number_++,
                      .rows = static_cast<std::uint32_t>(
                          std::min<std::uint64_t>(batch_, feed_.table()->rows - first)),
                      .batch = batch_,
                      .warning = std::exchange(warning_, {}),
                      .table = feed_.table(),
                      .first_row = first};
  }

  std::optional<std::uint64_t> size() const override {
    return (feed_.table()->rows + batch_ - 1) / batch_;
  }

private:
  table_feed feed_;
  std::uint32_t batch_;
  std::string warning_;
  std::uint64_t number_ = 0;
};

}  // namespace

table_plan plan_of_inputs(const std::vector<tensor_spec>& inputs, const input_settings& settings) {
  auto plan = settings.table.plan;
  if (!plan.empty() || (inputs.size() == 1 && inputs[0].kind != value_kind::text)) return plan;
  for (const auto& input : inputs)
    plan.columns.push_back(
        {input.name, input.kind == value_kind::text ? column_type::category : column_type::number});
  return plan;
}

table_feed::table_feed(std::shared_ptr<const parsed_table> table, table_options options,
                       std::vector<tensor_spec> inputs)
    : table_(std::move(table)),
      options_(std::make_shared<const table_options>(std::move(options))),
      inputs_(std::move(inputs)),
      columns_(readers_for(*table_, *options_)) {
  if (inputs_.size() != (options_->plan.is_matrix ? 1 : columns_.size()))
    throw input_error("the model's inputs are not those that its notes describe");
}

std::vector<tensor_value> table_feed::rows(std::uint64_t first, std::uint64_t count) const {
  std::vector<std::vector<double>> numbers(inputs_.size());
  std::vector<std::vector<std::string>> texts(inputs_.size());
  for (auto index = first; index < first + count; ++index) {
    const auto row = table_->row(std::min(index, table_->rows - 1));
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      const auto input = options_->plan.is_matrix ? 0 : at;
      inputs_[input].kind == value_kind::text
          ? texts[input].push_back(spelling_of(columns_[at], row))
          : numbers[input].push_back(columns_[at].value(row));
    }
  }
  std::vector<tensor_value> values;
  for (const auto& input : inputs_) {
    const auto at = values.size();
    const auto shape = shape_for(input, count, columns_.size() / inputs_.size());
    values.push_back(input.kind == value_kind::text
                         ? encode_text({shape, std::move(texts[at])})
                         : converted(owning(element_type::float64, shape, std::move(numbers[at])),
                                     input.type,
                                     fmt::format("{} ({})", table_->origin, input.name)));
  }
  return values;
}

std::vector<std::string> table_feed::findings(
    const std::function<const char*(const column_reader&, std::span<const cell>)>& judge) const {
  std::vector<std::string> found(columns_.size());
  std::vector<std::uint64_t> counts(columns_.size());
  table_->for_each_row([&](std::span<const cell> row) {
    for (std::size_t at = 0; at < columns_.size(); ++at) {
      const auto* finding = is_read(columns_[at].plan()) ? judge(columns_[at], row) : nullptr;
      if (finding != nullptr && counts[at]++ == 0)
        found[at] = fmt::format("{}: column \"{}\" has {}", table_->place_of(row),
                                columns_[at].plan().name, finding);
    }
  });
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (counts[at] > 1) found[at] += fmt::format(" ({} rows in all)", counts[at]);
  }
  std::erase(found, "");
  return found;
}

std::vector<std::string> table_feed::unreadable_cells() const {
  return findings([](const column_reader& column, auto row) -> const char* {
    if (!column.plan().has_value() || !std::isnan(column.value(row)) || column.is_missing(row))
      return nullptr;
    const auto type = column.plan().type;
    return type == column_type::date     ? "a cell that is no date"
           : type == column_type::number ? "a cell that is no number"
                                         : "a cell that is neither true nor false";
  });
}

std::vector<std::string> table_feed::unfamiliar_cells() const {
  return findings([](const column_reader& column, auto row) -> const char* {
    const auto& plan = column.plan();
    if (column.is_missing(row))
      return plan.flags_missing ? nullptr : "a gap, which the model has not met";
    constexpr double most_deviations = 30;
    const bool is_scaled = plan.mean != 0 || plan.factor != 1;
    if (plan.has_value() && is_scaled &&
        std::abs(column.value(row) - plan.mean) * plan.factor > most_deviations)
      return "a value far beyond those of training, perhaps in other units";
    return plan.categories.empty() || column.category(row)
               ? nullptr
               : "a category that the model does not know";
  });
}

table_feed open_table_feed(const std::filesystem::path& file, const input_settings& settings,
                           const std::vector<tensor_spec>& inputs) {
  const auto& plan = settings.table.plan;
  data_options options{.target = plan.target,
                       .ignore = settings.ignore,
                       .unlabelled = true,
                       .table = settings.table};
  for (const auto& column : plan.columns) {
    (is_read(column) ? options.columns : options.ignore).push_back(column.name);
    if (column.type == column_type::category)
      options.table.types.push_back({column.name, column.type});
  }
  return {read_table(file, options), settings.table, inputs};
}

std::unique_ptr<item_source> table_items(table_feed feed, std::uint32_t batch,
                                         std::string warning) {
  return std::make_unique<table_source>(std::move(feed), batch, std::move(warning));
}

std::vector<tensor_value> inputs_from_columns(const std::vector<named_column>& columns,
                                              const input_settings& settings,
                                              const std::vector<tensor_spec>& inputs) {
  std::vector<std::string> names;
  std::vector<std::optional<text_tensor>> texts;
  std::uint64_t rows = 0;
  for (const auto& [name, cells] : columns) {
    const auto& shape = texts.emplace_back(as_text(cells)) ? texts.back()->shape : cells.shape;
    if (names.empty()) rows = element_count(shape);
    if (rows == 0 || shape.empty() || element_count(shape) != rows ||
        std::cmp_not_equal(shape[0], rows)) {
      throw input_error(
          "input \"{}\": every column must have the shape [N] or [N, 1], with the same N above 0",
          name);
    }
    names.push_back(name);
  }
  std::vector<wanted_column> wanted;
  for (const auto& column : settings.table.plan.columns) {
    const auto found = columns_named(names, column.name);
    if (found.size() > 1) throw input_error("input \"{}\" is given twice", column.name);
    if (!found.empty() && is_read(column))
      wanted.push_back({found[0], column.name, column.type == column_type::category});
  }
  table_parser parser("the request", wanted, wanted.size(), false);
  std::vector<std::string> numbers(columns.size());
  std::vector<source_cell> cells(columns.size());
  for (std::uint64_t row = 0; row < rows; ++row) {
    for (const auto& [at, name, is_text] : wanted) {
      if (!texts[at]) numbers[at] = fmt::to_string(number_at(columns[at].second, row));
      cells[at] = {std::string_view(texts[at] ? texts[at]->entries[row] : numbers[at]), !texts[at]};
    }
    parser.add({cells, row + 1});
  }
  auto table = parser.finish(settings.table, ',');
  const table_feed feed(std::make_shared<parsed_table>(std::move(table)), settings.table, inputs);
  if (const auto wrong = feed.unreadable_cells(); !wrong.empty())
    throw input_error("{}", fmt::join(wrong, ". "));
  return feed.rows(0, rows);
}

}  // namespace covey
