#include "actors/training/evaluator.hpp"

#include <algorithm>

#include "core/engine/executor.hpp"

namespace covey {
namespace {

constexpr std::size_t batch_size = 32;

class evaluator {
public:
  evaluator(const graph& model, std::vector<data_part> tests)
      : learner_(make_learner(model, batch_size, 1)),
        tests_(std::move(tests)),
        sample_size_(model.input.size()),
        inputs_(batch_size * sample_size_) {}

  score run(std::span<const float> parameters, const std::atomic<bool>& cancelled) {
    std::ranges::copy(parameters, learner_->parameters().begin());
    score sum;
    for (const auto& test : tests_) {
      for (std::span left(test.indices); !left.empty() && !cancelled;) {
        const auto some = left.first(std::min(batch_size, left.size()));
        const auto part = learner_->evaluate(gather(*test.samples, some));
        sum = {sum.loss + part.loss, sum.correct + part.correct, sum.samples + part.samples};
        left = left.subspan(some.size());
      }
    }
    return sum;
  }

private:
  batch gather(const dataset& samples, std::span<const std::uint32_t> indices) {
    labels_.clear();
    for (const auto index : indices) {
      samples.read(index, std::span(inputs_).subspan(labels_.size() * sample_size_, sample_size_));
      labels_.push_back(samples.labels()[index]);
    }
    return {std::span(inputs_).first(labels_.size() * sample_size_), labels_};
  }

  std::unique_ptr<learner> learner_;
  std::vector<data_part> tests_;
  std::size_t sample_size_;
  std::vector<float> inputs_;
  std::vector<std::int32_t> labels_;
};

}  // namespace

evaluator_actor spawn_evaluator(caf::actor_system& system, graph model,
                                std::vector<data_part> tests,
                                std::shared_ptr<const std::atomic<bool>> cancelled,
                                evaluation_client client) {
  return system.spawn<caf::detached>(
      [model = std::move(model), tests = std::move(tests), cancelled = std::move(cancelled),
       client = std::move(client)]() -> evaluator_actor::behavior_type {
        return {[=, state = std::shared_ptr<evaluator>()](milestone& committed) mutable {
          reporting_to(client, [&] {
            if (!state) state = std::make_shared<evaluator>(model, tests);
            const auto result = state->run(*committed.model, *cancelled);
            if (!*cancelled) caf::anon_send(client, evaluated{std::move(committed), result});
          });
        }};
      });
}

}  // namespace covey
