#include "apps/pipeline/prediction_file.hpp"

#include <fmt/format.h>
#include <algorithm>
#include <cmath>
#include <fstream>
#include <utility>

#include "apps/csv.hpp"
#include "core/data/table/header.hpp"
#include "core/data/table/parsed_table.hpp"

namespace covey {
namespace {

/// A plain number needs no guard, and so stays a number.
std::string csv_cell(const std::string& text) {
  const auto digits = std::string_view(text).substr(text.starts_with('-') ? 1 : 0);
  const bool is_number = !digits.empty() && digits.find_first_not_of("0123456789.") == digits.npos;
  return is_number || text.empty() ? text : csv_text(text);
}

std::vector<std::string> identifying_names(const input_item& facts) {
  if (!facts.table)
    return facts.name.empty() ? std::vector<std::string>{"item"}
                              : std::vector<std::string>{"item", "name"};
  std::vector<std::string> names;
  for (const auto& column : std::span(facts.table->columns).subspan(facts.table->features))
    names.push_back(column.name);
  return names;
}

void add_answers(const predictions& found, std::size_t row, std::vector<std::string>& cells) {
  const auto values = found.row(row);
  if (found.classes.empty()) {
    for (const auto value : values) cells.push_back(fmt::to_string(value));
    return;
  }
  const auto best = std::ranges::max_element(values);
  cells.push_back(
      csv_cell(found.labels.empty() ? found.classes[best - values.begin()] : found.labels[row]));
  double sum = 0;
  for (const double value : values) sum += std::exp(value - *best);
  for (const double value : values)
    cells.push_back(fmt::to_string(static_cast<float>(std::exp(value - *best) / sum)));
}

/// Any other file is more likely the user's data.
std::filesystem::path without_earlier_predictions(const std::filesystem::path& file) {
  std::string header;
  if (std::error_code absent;
      !is_regular_file(file, absent) || !std::getline(std::ifstream(file), header))
    return file;
  if (header.find("\"prediction") == std::string::npos)
    throw input_error("{} is there already, and holds no predictions; name another infer.output",
                      file.string());
  resize_file(file, 0);
  return file;
}

}  // namespace

prediction_file::prediction_file(const inference_job& request, const std::filesystem::path& file,
                                 const json& state)
    : reader_(*request.job.model, request.notes),
      file_(state.is_null() ? without_earlier_predictions(file) : file) {
  if (state.is_null()) return;
  if (!state.at("identifying").is_null())
    identifying_ = state.at("identifying").get<std::vector<std::string>>();
  state.at("answers").get_to(answers_);
  state.at("waiting").get_to(waiting_);
}

json prediction_file::state() const {
  return {{"identifying", or_null(identifying_)}, {"answers", answers_}, {"waiting", waiting_}};
}

std::vector<std::string> prediction_file::identity_of(const input_item& facts,
                                                      std::uint32_t row) const {
  std::vector<std::string> own{std::to_string(facts.number * facts.batch + row), facts.name};
  if (facts.table) {
    own.clear();
    const auto cells = facts.table->row(facts.first_row + row);
    for (auto at = facts.table->features; at < facts.table->columns.size(); ++at)
      own.push_back(facts.table->text_of(at, cells[at]));
  }
  const auto names = identifying_names(facts);
  std::vector<std::string> cells;
  for (const auto& name : identifying_.value_or(names)) {
    const auto found =
        names == identifying_ ? std::vector{cells.size()} : columns_named(names, name);
    cells.push_back(found.empty() ? "" : csv_cell(own[found[0]]));
  }
  return cells;
}

void prediction_file::write_header(const predictions& first) {
  std::vector<std::string> answers{"prediction"};
  for (const auto& name : first.classes) answers.push_back("probability_" + name);
  if (first.classes.empty() && first.width > 1) {
    answers.clear();
    while (answers.size() < first.width)
      answers.push_back(fmt::format("prediction_{}", answers.size()));
  }
  std::vector<std::string> cells;
  for (const auto& name : identifying_.value_or(std::vector<std::string>()))
    cells.push_back(csv_cell(std::ranges::count(answers, name) > 0 ? "input_" + name : name));
  for (const auto& name : answers) cells.push_back(csv_cell(name));
  answers_ = answers.size();
  file_.append(fmt::format("{}\n", fmt::join(cells, ",")));
  for (const auto& line : std::exchange(waiting_, {}))
    file_.append(line + std::string(answers_ - 1, ',') + '\n');
}

void prediction_file::add(const item_result& result) {
  const auto& facts = result.facts;
  if (!identifying_) identifying_ = identifying_names(facts);
  const auto found = result.outputs.empty()
                         ? predictions{}
                         : reader_.read(result.outputs, std::max(facts.batch, facts.copies));
  if (answers_ == 0 && found.width > 0) write_header(found);
  std::string text;
  for (std::uint32_t row = 0; row < facts.rows; ++row) {
    auto cells = identity_of(facts, row);
    found.width > 0 ? add_answers(found, row, cells)
                    : cells.resize(cells.size() + std::max<std::size_t>(answers_, 1));
    const auto line = fmt::to_string(fmt::join(cells, ","));
    answers_ == 0 ? waiting_.push_back(line) : void(text += line + '\n');
  }
  file_.append(text);
}

void prediction_file::finish() {
  if (answers_ == 0) write_header({});
}

}  // namespace covey
