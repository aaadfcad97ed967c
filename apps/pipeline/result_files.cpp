#include "apps/pipeline/result_files.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>
#include <numeric>

#include "apps/json.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"

namespace covey {
namespace {

namespace fs = std::filesystem;

json entry_at(const tensor_value& value, std::size_t index) {
  if (value.type == element_type::int64) return value.as<std::int64_t>()[index];
  if (value.type == element_type::uint64) return value.as<std::uint64_t>()[index];
  const auto number = number_at(value, index);
  if (value.type == element_type::boolean) return number != 0;
  if (value.type == element_type::float64) return number;
  if (value.type != element_type::float32 && value.type != element_type::float16) {
    return static_cast<std::int64_t>(number);
  }
  // Goes through the float's shortest decimal form, so that 0.1 does not become
  // 0.10000000149011612.
  const auto text = fmt::format("{}", static_cast<float>(number));
  double shortest = number;
  std::from_chars(text.data(), text.data() + text.size(), shortest);
  return shortest;
}

json nested(const tensor_value& value, std::size_t axis, std::size_t& index) {
  if (axis == value.shape.size()) return entry_at(value, index++);
  auto list = json::array();
  for (auto left = value.shape[axis]; left > 0; --left)
    list.push_back(nested(value, axis + 1, index));
  return list;
}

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
    auto& entry = list.emplace_back(json{{"class", at}, {"score", entry_at(scores, at)}});
    if (names.size() == order.size()) entry["label"] = names[at];
  }
  return list;
}

json identity_of(const input_item& facts, std::uint64_t number) {
  json line{{"item", number}};
  if (!facts.name.empty()) line["name"] = facts.name;
  if (facts.time) line["time"] = facts.time->count();
  if (!facts.error.empty()) line["error"] = facts.error;
  return line;
}

/// Slices a fixed batch of `batch` rows. An output without a batch axis is returned whole.
tensor_value rows_of(tensor_value value, std::int64_t batch, std::size_t first, std::size_t count) {
  if (value.shape.empty() || value.shape.front() != batch) return value;
  const auto row = value.bytes.size() / batch;
  value.shape.front() = static_cast<std::int64_t>(count);
  value.bytes = value.bytes.subspan(first * row, count * row);
  return value;
}

std::vector<fs::path> files_for(const std::vector<tensor_spec>& outputs, const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& output : outputs) {
    const auto name = as_file_name(output.name);
    auto file = folder / (name + ".npy");
    for (int copy = 2; std::ranges::count(files, file) > 0; ++copy) {
      file = folder / fmt::format("{}-{}.npy", name, copy);
    }
    if (fs::exists(file))
      throw input_error("{} is there already; choose another --out", file.string());
    files.push_back(file);
  }
  return files;
}

}  // namespace

result_files::result_files(const inference_job& request, fs::path folder)
    : request_(request), folder_(std::move(folder)) {
  if (!request.live()) array_files_ = files_for(request.job.model->outputs(), folder_);
  if (request.output.value_or("-") == "-") return;
  lines_.open(*request.output, std::ios::app);
  if (!lines_) {
    throw input_error("cannot write {}: {}", *request.output,
                      std::generic_category().message(errno));
  }
}

void result_files::add(const item_result& result) {
  const auto& facts = result.facts;
  if (!array_files_.empty()) add_to_arrays(result);
  for (std::uint32_t row = 0; row < facts.rows && request_.output; ++row) {
    auto outputs = result.outputs;
    for (auto& value : outputs) value = rows_of(value, facts.batch, row, 1);
    add_line(facts, facts.number * facts.batch + row, outputs);
  }
}

void result_files::add_to_arrays(const item_result& result) {
  const auto& facts = result.facts;
  for (std::size_t at = 0; at < result.outputs.size(); ++at) {
    if (at == arrays_.size()) arrays_.emplace_back(array_files_[at]);
    arrays_[at].append(rows_of(result.outputs[at], facts.batch, 0, facts.rows));
  }
  if (auto line = identity_of(facts, facts.number * facts.batch); line.size() > 1) {
    if (facts.error.empty()) line["row"] = rows_;
    if (!items_.is_open()) items_.open(folder_ / "items.jsonl");
    write_json_line(items_, line, "the list of items");
  }
  if (facts.error.empty()) rows_ += facts.rows;
}

void result_files::add_line(const input_item& facts, std::uint64_t number,
                            const std::vector<tensor_value>& outputs) {
  auto line = identity_of(facts, number);
  if (request_.top > 0 && !outputs.empty()) {
    line["top"] = top_classes(outputs.front(), request_.top, request_.class_names);
  }
  for (std::size_t at = 0; at < outputs.size() && request_.top == 0; ++at) {
    std::size_t index = 0;
    line["outputs"][request_.job.model->outputs()[at].name] = nested(outputs[at], 0, index);
  }
  write_json_line(lines_.is_open() ? lines_ : std::cout, line, "the results");
}

std::vector<fs::path> result_files::finish() {
  for (auto& array : arrays_) array.finish();
  return arrays_.empty() ? std::vector<fs::path>() : array_files_;
}

}  // namespace covey
