#include "apps/pipeline/result_files.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <numeric>
#include <set>

#include <utility>
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/onnx/value_json.hpp"

namespace covey {
namespace {

/// The rows that went into the model, with padding or copies.
std::int64_t batch_of(const input_item& facts) { return std::max(facts.batch, facts.copies); }

/// Slices a fixed batch of `batch` rows. An output without a batch axis is returned whole.
tensor_value rows_of(tensor_value value, std::int64_t batch, std::size_t first, std::size_t count) {
  if (value.type == element_type::encoded || value.shape.empty() || value.shape.front() != batch)
    return value;
  const auto row = value.bytes.size() / batch;
  value.shape.front() = static_cast<std::int64_t>(count);
  value.bytes = value.bytes.subspan(first * row, count * row);
  return value;
}

bool has_rows(const json& value, const input_item& facts) {
  return value.is_array() && std::cmp_equal(value.size(), batch_of(facts));
}

bool holds_scores(const tensor_value& value) { return name_of(value.type).starts_with("float"); }

json top_classes(const tensor_value& scores, std::size_t count,
                 const std::vector<std::string>& names) {
  std::vector<std::size_t> order(scores.bytes.size() / size_of(scores.type));
  std::iota(order.begin(), order.end(), 0);
  const auto best = std::span(order).first(std::min(count, order.size()));
  std::ranges::partial_sort(order, order.begin() + std::ssize(best), {}, [&](std::size_t at) {
    const auto score = number_at(scores, at);
    return std::pair(std::isnan(score) ? HUGE_VAL : -score, at);
  });
  auto list = json::array();
  for (const auto at : best) {
    auto& entry = list.emplace_back(json{{"class", at}, {"score", entry_as_json(scores, at)}});
    if (names.size() == order.size()) entry["label"] = names[at];
  }
  return list;
}

/// For a map from labels to scores, as scikit-learn's classifiers give.
json top_classes(const json& scores, std::size_t count) {
  std::vector<std::string> names;
  std::vector<double> values;
  for (const auto& [name, score] : scores.items()) {
    names.push_back(name);
    values.push_back(score.is_number() ? score.get<double>() : std::nan(""));
  }
  return top_classes(owning(element_type::float64, {std::ssize(names)}, std::move(values)), count,
                     names);
}

json identity_of(const input_item& facts, std::uint64_t number) {
  json line{{"item", number}};
  if (!facts.name.empty()) line["name"] = facts.name;
  if (facts.time) line["time"] = facts.time->count();
  if (!facts.error.empty()) line["error"] = facts.error;
  return line;
}

}  // namespace

result_files::result_files(const inference_job& request, std::filesystem::path folder,
                           const json& state)
    : request_(request), folder_(std::move(folder)) {
  const bool resumes = !state.is_null();
  if (resumes) is_regular_ = state.at("regular");
  std::set<std::string> taken;
  for (const auto& output :
       request.live() ? std::vector<tensor_spec>() : request.job.model->outputs()) {
    const auto name = as_file_name(output.name);
    // The folder has lines of its own under these names.
    if (output.type == element_type::encoded) taken.insert({"items", "metrics", "results"});
    auto stem = name;
    for (int copy = 2; !taken.insert(stem).second; ++copy) stem = fmt::format("{}-{}", name, copy);
    outputs_.emplace_back(folder_ / stem,
                          resumes ? state.at("outputs").at(outputs_.size()) : json());
  }
  try {
    if (request.output && extension_of(*request.output) == ".csv") {
      predictions_.emplace(request, *request.output, resumes ? state.at("predictions") : json());
    } else if (request.output && request.output != "-") {
      lines_.emplace(*request.output);
    }
  } catch (const std::system_error& error) {
    throw input_error("{}", error.what());
  }
}

void result_files::add(std::span<const item_result> results) {
  if (!outputs_.empty()) {
    for (const auto& result : results) add_to_folder(result);
    for (auto& output : outputs_) output.flush();
    if (!item_lines_.empty())
      append_file(folder_ / "items.jsonl").append(std::exchange(item_lines_, {}));
  }
  if (!request_.output) return;
  for (const auto& result : results) predictions_ ? predictions_->add(result) : add_lines(result);
}

json result_files::state() const {
  auto outputs = json::array();
  for (const auto& output : outputs_) outputs.push_back(output.state());
  return {{"outputs", outputs},
          {"regular", is_regular_},
          {"predictions", predictions_ ? predictions_->state() : json()}};
}

std::vector<std::filesystem::path> result_files::all_files() const {
  std::vector<std::filesystem::path> all{folder_ / "items.jsonl"};
  if (request_.output && request_.output != "-") all.emplace_back(*request_.output);
  for (const auto& output : outputs_)
    std::ranges::copy(output.all_files(), std::back_inserter(all));
  return all;
}

void result_files::add_to_folder(const item_result& result) {
  const auto& facts = result.facts;
  std::vector<output_files::place> places;
  for (const auto& value : result.outputs) {
    auto& files = outputs_.at(places.size());
    if (value.type == element_type::encoded) {
      const auto whole = as_json(value);
      places.push_back(files.add_lines(
          has_rows(whole, facts) ? std::vector<json>(whole.begin(), whole.begin() + facts.rows)
                                 : std::vector<json>(1, whole)));
    } else {
      places.push_back(files.add_array(rows_of(value, batch_of(facts), 0, facts.rows)));
    }
    is_regular_ = is_regular_ && places.back().is_first_file && places.back().rows == facts.rows;
  }
  auto line = identity_of(facts, facts.number * facts.batch);
  if (line.size() == 1 && is_regular_) return;
  if (!places.empty()) line["row"] = places.front().row;
  for (std::size_t at = 0; at < places.size() && !is_regular_; ++at) {
    line["outputs"][request_.job.model->outputs()[at].name] = {
        {"file", places[at].file.filename().string()},
        {"row", places[at].row},
        {"rows", places[at].rows}};
  }
  item_lines_ += json_text(line) + '\n';
}

void result_files::add_lines(const item_result& result) {
  const auto& [facts, outputs, latency] = result;
  std::vector<json> decoded(outputs.size());
  for (std::size_t at = 0; at < outputs.size(); ++at) {
    if (outputs[at].type == element_type::encoded) decoded[at] = as_json(outputs[at]);
  }
  const auto scores = std::ranges::find_if(outputs, holds_scores);
  const auto maps = std::ranges::find_if(
      decoded, [&](auto& each) { return has_rows(each, facts) && each[0].is_object(); });
  for (std::uint32_t row = 0; row < facts.rows; ++row) {
    const auto own = [&](const tensor_value& value) {
      return rows_of(value, batch_of(facts), row, 1);
    };
    auto line = identity_of(facts, facts.number * facts.batch + row);
    if (request_.top > 0 && maps != decoded.end()) {
      line["top"] = top_classes((*maps)[row], request_.top);
    } else if (request_.top > 0 && !outputs.empty() &&
               (scores != outputs.end() || outputs[0].type != element_type::encoded)) {
      line["top"] = top_classes(own(scores != outputs.end() ? *scores : outputs[0]), request_.top,
                                request_.notes.class_names);
    }
    for (std::size_t at = 0; at < outputs.size() && !line.contains("top"); ++at) {
      auto& value = line["outputs"][request_.job.model->outputs()[at].name];
      if (outputs[at].type != element_type::encoded) {
        value = as_json(own(outputs[at]));
      } else {
        value = has_rows(decoded[at], facts) ? json::array({decoded[at][row]}) : decoded[at];
      }
    }
    lines_ ? lines_->append(json_text(line) + '\n')
           : write_json_line(std::cout, line, "the results");
  }
}

std::vector<std::filesystem::path> result_files::finish() {
  std::vector<std::filesystem::path> all;
  if (predictions_ && request_.output) {
    predictions_->finish();
    all.emplace_back(*request_.output);
  }
  for (const auto& output : outputs_) std::ranges::copy(output.files(), std::back_inserter(all));
  return all;
}

}  // namespace covey
