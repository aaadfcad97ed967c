#include "core/train/scoring.hpp"

#include <algorithm>

#include "core/data/batches.hpp"

namespace covey {

score score_on(learner& model, const data_part& tests, std::size_t batch_size,
               const std::function<bool()>& cancelled) {
  batch_buffer buffer;
  score sum;
  for (std::span left(tests.indices); !left.empty() && !cancelled();) {
    const auto some = left.first(std::min(batch_size, left.size()));
    sum += model.evaluate(buffer.gather(*tests.samples, some));
    left = left.subspan(some.size());
  }
  return sum;
}

}  // namespace covey
