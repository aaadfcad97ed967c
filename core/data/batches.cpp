#include "core/data/batches.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/maths/random.hpp"

namespace covey {

batch batch_buffer::gather(const dataset& samples, std::span<const std::uint32_t> indices,
                           random_stream* random) {
  const auto width = samples.shape().size();
  inputs_.resize(indices.size() * width);
  labels_.clear();
  targets_.clear();
  for (std::size_t slot = 0; slot < indices.size(); ++slot) {
    samples.read(indices[slot], std::span(inputs_).subspan(slot * width, width), random);
    samples.append_labels(indices[slot], labels_, targets_);
  }
  return {inputs_, labels_, targets_, samples.options().class_weights};
}

void batch_buffer::reserve(const dataset& samples, std::size_t count) {
  const auto width = samples.shape().size();
  inputs_.reserve(count * width);
  labels_.reserve(count * (samples.task() == task_kind::next_token ? width : 1));
  if (samples.task() == task_kind::regression) targets_.reserve(count * samples.classes());
}

batch_source::batch_source(data_part part, std::size_t batch_size, std::uint64_t seed,
                           std::uint64_t worker)
    : part_(std::move(part)),
      seed_(seed),
      worker_(worker),
      order_(part_.indices),
      chosen_(batch_size) {
  if (order_.empty() || batch_size == 0) {
    throw std::invalid_argument(
        fmt::format("cannot make batches of {} from {} samples", batch_size, order_.size()));
  }
  buffers_[0].reserve(*part_.samples, batch_size);
}

batch batch_source::at(std::uint64_t index) {
  if (!part_.samples->is_costly()) return fill(buffers_[0], index);
  if (index == current_index_) return current_;
  if (prefetch_.valid()) prefetch_.wait();
  const bool prefetched = current_index_ && index == *current_index_ + 1;
  current_index_.reset();
  current_ = prefetched ? prefetch_.get() : fill(buffers_[index % 2], index);
  prefetch_ = std::async(std::launch::async,
                         [this, next = index + 1] { return fill(buffers_[next % 2], next); });
  current_index_ = index;
  return current_;
}

batch batch_source::fill(batch_buffer& buffer, std::uint64_t index) {
  for (std::size_t slot = 0; slot < chosen_.size(); ++slot) {
    const auto position = index * chosen_.size() + slot;
    start_epoch(position / order_.size());
    chosen_[slot] = order_[position % order_.size()];
  }
  random_stream random(seed_, purpose::augmentation, worker_, index);
  return buffer.gather(*part_.samples, chosen_, &random);
}

void batch_source::start_epoch(std::uint64_t epoch) {
  if (epoch == epoch_) return;
  epoch_ = epoch;
  std::ranges::copy(part_.indices, order_.begin());
  if (epoch > 0) random_stream(seed_, purpose::shuffle, worker_, epoch).shuffle(std::span(order_));
}

}  // namespace covey
