#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/data/batch.hpp"
#include "core/data/source.hpp"

namespace covey {

/// The memory of one batch, for any task.
class batch_buffer {
public:
  /// Augments the samples if `random` is given. The result is valid until the next call.
  batch gather(const dataset& samples, std::span<const std::uint32_t> indices,
               random_stream* random = nullptr);

  /// After this, gathering `count` samples allocates nothing.
  void reserve(const dataset& samples, std::size_t count);

private:
  std::vector<float> inputs_;
  std::vector<std::int32_t> labels_;
  std::vector<float> targets_;
};

/// An endless stream of a part's samples, cut into full batches that run across the ends of epochs.
/// The first epoch has the part's own order, and each later one a fresh shuffle.
class batch_source {
public:
  /// Neither the part nor the batch may be empty.
  batch_source(data_part part, std::size_t batch_size, std::uint64_t seed, std::uint64_t worker);
  batch_source(batch_source&&) noexcept;
  ~batch_source();

  /// The batch, with its augmentation, depends only on `index` (from 0), not on earlier calls. It
  /// is valid until the next call. If samples are slow to read, another thread prefetches the next
  /// batch; otherwise nothing is allocated.
  batch at(std::uint64_t index);

private:
  class stream;
  std::unique_ptr<stream> stream_;
};

}  // namespace covey
