#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <future>
#include <optional>
#include <span>
#include <vector>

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
  batch_source(batch_source&&) = delete;

  /// The batch, with its augmentation, depends only on `index` (from 0), not on earlier calls. It
  /// is valid until the next call. If samples are slow to read, another thread prefetches the next
  /// batch; otherwise nothing is allocated.
  batch at(std::uint64_t index);

private:
  batch fill(batch_buffer& buffer, std::uint64_t index);
  void start_epoch(std::uint64_t epoch);

  data_part part_;
  std::uint64_t seed_;
  std::uint64_t worker_;
  std::uint64_t epoch_ = 0;
  std::vector<std::uint32_t> order_;
  std::vector<std::uint32_t> chosen_;
  std::array<batch_buffer, 2> buffers_;
  std::optional<std::uint64_t> current_index_;
  batch current_;
  std::future<batch> prefetch_;  ///< Last, since its thread uses the other members.
};

}  // namespace covey
