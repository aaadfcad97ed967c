#include "apps/pipeline/predictions.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "core/formats/conversion.hpp"
#include "core/onnx/value_json.hpp"

namespace covey {
namespace {

float logarithm(float probability) { return std::log(std::max(probability, FLT_MIN)); }

void read_maps(const tensor_value& maps, predictions& found) {
  for (const auto& row : as_json(maps)) {
    if (!row.is_object())
      throw input_error("the model's output is a sequence of something else than scores by class");
    for (const auto& [name, probability] : row.items()) {
      if (found.classes.size() < row.size()) found.classes.push_back(name);
      found.values.push_back(probability.is_number() ? probability.get<float>() : NAN);
    }
  }
}

}  // namespace

prediction_reader::prediction_reader(const onnx_model& model, const model_notes& notes,
                                     std::optional<bool> is_regression)
    : classes_(notes.class_names) {
  const auto& outputs = model.outputs();
  const auto scores = std::ranges::find_if(outputs, [](auto& each) {
    return each.kind == value_kind::sequence || name_of(each.type).starts_with("float");
  });
  if (scores == outputs.end()) throw input_error("the model has no output of scores or values");
  scores_ = scores - outputs.begin();
  if (scores_ == 1) labels_ = 0;
  const auto last = model.last_operator(scores_);
  has_probabilities_ =
      scores->kind == value_kind::sequence || labels_ || last == "Softmax" || last == "Sigmoid";
  const bool is_ours = model.metadata().contains(metadata_of(notes).begin()->first);
  const bool is_single =
      scores->shape.size() == 1 || (!scores->shape.empty() && scores->shape.back() == 1);
  is_regression_ = is_regression.value_or(is_ours ? classes_.empty()
                                                  : !has_probabilities_ &&
                                                        (is_single || last.ends_with("Regressor")));
}

predictions prediction_reader::read(const std::vector<tensor_value>& outputs,
                                    std::size_t rows) const {
  predictions found;
  const auto& scores = outputs.at(scores_);
  if (scores.type == element_type::encoded) {
    read_maps(scores, found);
  } else {
    found.values.resize(scores.bytes.size() / size_of(scores.type));
    to_floats(scores.type, scores.bytes, found.values);
  }
  found.width = found.values.size() / rows;
  if (found.width == 0 || found.values.size() % rows != 0)
    throw input_error("the model gives {} scores for {} rows", found.values.size(), rows);
  if (is_regression_) return found;

  if (found.width == 1) {
    std::vector<float> both;
    for (const auto value : found.values)
      both.insert(both.end(), {has_probabilities_ ? 1 - value : 0, value});
    found = {.width = 2, .values = std::move(both)};
  }
  // Some of scikit-learn's classifiers give margins in place of probabilities.
  if (has_probabilities_ && !(std::ranges::min(found.values) < -1e-4F))
    std::ranges::transform(found.values, found.values.begin(), logarithm);
  if (found.classes.size() != found.width)
    found.classes = classes_.size() == found.width ? classes_ : numbered_classes(found.width);
  if (!labels_) return found;
  for (const auto& label : as_json(outputs.at(*labels_))) {
    const auto& entry = label.is_array() && label.size() == 1 ? label[0] : label;
    found.labels.push_back(entry.is_string() ? entry.get<std::string>() : entry.dump());
  }
  if (found.labels.size() != rows) found.labels.clear();
  return found;
}

}  // namespace covey
