#include "core/sync/scoring.hpp"

#include <algorithm>

#include "core/data/batches.hpp"

namespace covey {

void add_score(score& sum, const score& part) {
  sum.loss += part.loss;
  sum.correct += part.correct;
  sum.samples += part.samples;
  sum.by_class.resize(std::max(sum.by_class.size(), part.by_class.size()));
  for (std::size_t label = 0; label < part.by_class.size(); ++label) {
    sum.by_class[label].correct += part.by_class[label].correct;
    sum.by_class[label].samples += part.by_class[label].samples;
  }
}

score score_on(learner& model, const data_part& tests, std::size_t batch_size,
               const std::function<bool()>& cancelled) {
  batch_buffer buffer;
  score sum;
  for (std::span left(tests.indices); !left.empty() && !cancelled();) {
    const auto some = left.first(std::min(batch_size, left.size()));
    add_score(sum, model.evaluate(buffer.gather(*tests.samples, some)));
    left = left.subspan(some.size());
  }
  return sum;
}

}  // namespace covey
