#include "core/data/dataset.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/error.hpp"
#include "core/maths/random.hpp"

namespace covey {
namespace {

std::ptrdiff_t draw_shift(std::size_t side, random_stream& random) {
  const auto border = std::max<std::size_t>(side / 8, side > 1 ? 1 : 0);
  return static_cast<std::ptrdiff_t>(random.below(2 * border + 1) - border);
}

/// Shifts each run of `length` values by `by` positions, and fills the gap with zeros.
void shift_runs(std::span<float> values, std::size_t length, std::ptrdiff_t by) {
  for (; !values.empty(); values = values.subspan(length)) {
    const auto run = values.first(length);
    if (by > 0) std::fill(run.begin(), std::shift_right(run.begin(), run.end(), by), 0.0F);
    if (by < 0) std::fill(std::shift_left(run.begin(), run.end(), -by), run.end(), 0.0F);
  }
}

/// Changes a sample in place, before it is normalised.
void augment(augmentation changes, sample_shape shape, random_stream& random,
             std::span<float> sample) {
  if (changes.crop) {
    const auto row = static_cast<std::ptrdiff_t>(shape.width);
    shift_runs(sample, shape.height * shape.width, draw_shift(shape.height, random) * row);
    shift_runs(sample, shape.width, draw_shift(shape.width, random));
  }
  if (changes.flip && random.below(2) == 1) {
    for (std::size_t at = 0; at < sample.size(); at += shape.width) {
      std::ranges::reverse(sample.subspan(at, shape.width));
    }
  }
}

std::vector<std::uint64_t> counts_in(const stored_data& stored) {
  auto counts = stored.token_counts;
  counts.resize(stored.class_names.size());
  for (const std::size_t label : stored.labels) {
    if (label >= counts.size()) counts.resize(label + 1);
    ++counts[label];
  }
  return counts;
}

input_error unknown_class(const stored_data& stored, std::size_t label, const std::string& name,
                          const class_list& classes) {
  if (stored.task == task_kind::next_token) {
    return input_error("{}: its character {} is not among the model's {}", stored.origin,
                       private_cell(name), classes.size());
  }
  const auto first = std::ranges::find(stored.labels, static_cast<std::int32_t>(label));
  return input_error(
      "{}: sample {}: label {} is out of range: it is not among the model's {} classes ({})",
      stored.origin, first - stored.labels.begin(), private_cell(name), classes.size(),
      elided(fmt::to_string(fmt::join(classes, ", ")), 200));
}

}  // namespace

dataset::dataset(std::shared_ptr<const stored_data> stored, data_options options)
    : stored_(std::move(stored)), options_(std::move(options)), view_(view_of(*stored_, options_)) {
  if (task() != task_kind::regression) number_classes();
}

void dataset::number_classes() {
  const auto counts = counts_in(*stored_);
  const auto own =
      stored_->class_names.empty() ? numbered_classes(counts.size()) : stored_->class_names;
  names_ = options_.classes.empty() ? merge_classes({&own, 1}) : options_.classes;
  class_indices_ = places_in(names_, own);
  counts_.resize(names_.size());
  bool renumbered = false;
  for (std::size_t label = 0; label < own.size(); ++label) {
    if (counts[label] == 0) continue;
    if (class_indices_[label] < 0) throw unknown_class(*stored_, label, own[label], names_);
    counts_[class_indices_[label]] += counts[label];
    renumbered |= std::cmp_not_equal(class_indices_[label], label);
  }
  if (!renumbered) return;
  labels_ = stored_->labels;
  for (auto& label : labels_) label = class_indices_[label];
}

std::size_t dataset::classes() const {
  return task() == task_kind::regression ? stored_->targets.size() / size() : names_.size();
}

std::span<const std::int32_t> dataset::labels() const {
  return labels_.empty() ? stored_->labels : labels_;
}

model_notes dataset::notes() const {
  model_notes notes{options_.preparation, names_, view_.columns};
  if (stored_->decode || stored_->of_pixels) {
    notes.preparation.height = view_.shape.height;
    notes.preparation.width = view_.shape.width;
  }
  return notes;
}

data_options dataset::matching_options() const {
  auto options = options_;
  options.task = task();
  options.shape = shape();
  options.columns = view_.columns;
  return options;
}

std::shared_ptr<const dataset> dataset::relabelled(const class_list& agreed) const {
  auto options = options_;
  options.classes = agreed;
  return std::make_shared<dataset>(stored_, std::move(options));
}

void dataset::read(std::size_t index, std::span<float> out, random_stream* random) const {
  const auto shape = view_.shape;
  if (index >= size() || out.size() != shape.size()) {
    throw std::invalid_argument(
        fmt::format("cannot read {} values of sample {}: {} has {} samples of {}", out.size(),
                    index, origin(), size(), shape.size()));
  }
  view_.read(index, out);
  if (task() == task_kind::next_token) {
    for (auto& token : out)
      token = static_cast<float>(class_indices_[static_cast<std::size_t>(token)]);
  }
  if (random != nullptr) augment(options_.augment, shape, *random, out);
  view_.normalise(out);
}

void dataset::append_labels(std::size_t index, std::vector<std::int32_t>& labels,
                            std::vector<float>& targets) const {
  if (task() == task_kind::classification) {
    labels.push_back(this->labels()[index]);
  } else if (task() == task_kind::regression) {
    const auto own = std::span(stored_->targets).subspan(index * classes(), classes());
    const auto& plan = options_.table.plan;
    for (const auto target : own)
      targets.push_back((target - plan.target_mean) / plan.target_scale);
  } else {
    thread_local std::vector<float> tokens;
    tokens.resize(view_.shape.size() + 1);
    view_.read(index, tokens);
    for (const auto token : std::span(tokens).subspan(1)) {
      labels.push_back(class_indices_[static_cast<std::size_t>(token)]);
    }
  }
}

}  // namespace covey
