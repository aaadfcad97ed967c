#include "core/data/batches.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "core/maths/random.hpp"

namespace covey {

batch_source::batch_source(data_part part, std::size_t batch_size, std::uint64_t seed,
                           std::uint64_t worker)
    : part_(std::move(part)),
      seed_(seed),
      worker_(worker),
      order_(part_.indices),
      labels_(batch_size) {
  if (order_.empty() || batch_size == 0) throw std::invalid_argument("a batch needs samples");
  inputs_.resize(batch_size * part_.samples->shape().size());
}

batch batch_source::at(std::uint64_t index) {
  const auto& samples = *part_.samples;
  const auto width = samples.shape().size();
  for (std::size_t slot = 0; slot < labels_.size(); ++slot) {
    const auto position = index * labels_.size() + slot;
    enter(position / order_.size());
    const auto sample = order_[position % order_.size()];
    samples.read(sample, std::span(inputs_).subspan(slot * width, width));
    labels_[slot] = samples.labels()[sample];
  }
  return {inputs_, labels_};
}

void batch_source::enter(std::uint64_t epoch) {
  if (epoch == epoch_) return;
  epoch_ = epoch;
  std::copy(part_.indices.begin(), part_.indices.end(), order_.begin());
  if (epoch > 0) random_stream(seed_, purpose::shuffle, worker_, epoch).shuffle(std::span(order_));
}

}  // namespace covey
