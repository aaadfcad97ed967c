#include "core/engine/executor.hpp"

#include <omp.h>
#ifdef __x86_64__
#include <pmmintrin.h>
#endif

#include <algorithm>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/engine/loss.hpp"
#include "core/engine/program.hpp"
#include "core/error.hpp"
#include "core/maths/vector.hpp"

namespace covey {
namespace engine {
namespace {

#ifdef __x86_64__
constexpr unsigned without_denormals = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
unsigned float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
constexpr unsigned without_denormals = 1U << 24;  // FPCR.FZ
unsigned float_mode() { return __builtin_aarch64_get_fpcr(); }
void set_float_mode(unsigned mode) { __builtin_aarch64_set_fpcr(mode); }
#else
constexpr unsigned without_denormals = 0;
unsigned float_mode() { return 0; }
void set_float_mode(unsigned /*mode*/) {}
#endif

/// While one exists, the calling thread computes with this many OpenMP threads, and takes denormal
/// numbers as zero: small gradients reach that range, where arithmetic can be a hundred times
/// slower. OpenMP's threads inherit the mode as they start, so every parallel region must be inside
/// one.
class compute_scope {
public:
  explicit compute_scope(int threads) {
    // A team that shrinks under load would change the order of sums.
    omp_set_dynamic(0);
    omp_set_num_threads(threads);
    set_float_mode(outer_mode_ | without_denormals);
  }
  ~compute_scope() {
    set_float_mode(outer_mode_);
    omp_set_num_threads(outer_threads_);
  }
  compute_scope(const compute_scope&) = delete;
  compute_scope& operator=(const compute_scope&) = delete;

private:
  int outer_threads_ = omp_get_max_threads();
  unsigned outer_mode_ = float_mode();
};

class executor final : public learner {
public:
  executor(const graph& model, std::size_t batch_size, int threads, bool for_training)
      : layout_(model.layout),
        constants_(model.constants),
        regression_(model.task == task_kind::regression),
        classes_(model.classes),
        batch_size_(batch_size),
        threads_(threads),
        program_(model, batch_size, for_training),
        input_size_(program_.inputs.size() / batch_size),
        output_size_(program_.outputs.size() / batch_size) {
    program_.space.link();
    std::ranges::copy(initial_statistics(model), statistics().begin());
  }

  std::span<float> parameters() override { return program_.parameters.entries(); }
  std::span<float> gradients() override { return program_.gradients.entries(); }
  std::span<float> statistics() override { return program_.statistics.entries(); }
  std::span<const float> outputs() const override { return outputs_; }

  float step(const batch& samples, std::uint64_t noise, layer_hooks& hooks) override {
    if (!program_.gradients)
      throw std::logic_error(
          fmt::format("a scorer for batches of {} cannot take a step", batch_size_));
    load(samples, batch_size_);
    program_.mode = {.training = true, .noise = noise};
    const auto total =
        forward(program_.forward, samples, hooks, program_.output_gradients.entries());
    const auto loss = static_cast<float>(total.loss / static_cast<double>(total.samples));
    hooks.after_loss(loss);
    for (auto index = layout_.layers.size(); index-- > 0;) {
      run(program_.backward[index]);
      hooks.after_backward(index);
    }
    return loss;
  }

  score evaluate(const batch& samples) override {
    load(samples, 0);
    if (outputs_.empty()) return {};
    program_.mode = {};
    layer_hooks none;
    return forward(program_.scoring, samples, none, {});
  }

private:
  /// Samples never mix in an evaluation, so the zeros that fill a short batch up do no harm.
  void load(const batch& samples, std::size_t fewest) {
    const auto count = samples.inputs.size() / input_size_;
    const auto answers = regression_ ? samples.targets.size() : samples.labels.size();
    const auto answers_each = regression_ ? output_size_ : output_size_ / classes_;
    if (count < fewest || count > batch_size_ || samples.inputs.size() != count * input_size_ ||
        answers != count * answers_each)
      throw std::invalid_argument(fmt::format(
          "a batch has {} values and {} {}, but the learner takes {} samples with {} and {} each",
          samples.inputs.size(), answers, regression_ ? "targets" : "labels", batch_size_,
          input_size_, answers_each));
    for (const auto label : samples.labels)
      if (!regression_ && (label < 0 || std::cmp_greater_equal(label, classes_)))
        throw std::invalid_argument(
            fmt::format("a sample has label {}, but the model has {} classes", label, classes_));

    const auto inputs = program_.inputs.entries();
    std::fill(std::ranges::copy(samples.inputs, inputs.begin()).out, inputs.end(), 0.0F);
    outputs_ = program_.outputs.entries().first(count * output_size_);
  }

  score forward(std::span<const extent> tasks, const batch& samples, layer_hooks& hooks,
                std::span<float> gradient) {
    bool finite = true;
    for (std::size_t index = 0; index < layout_.layers.size(); ++index) {
      hooks.before_forward(index);
      run(tasks[index]);
      // ReLU, tanh and max pooling can each turn an infinity into a plausible number.
      finite = finite && all_finite(layout_.layers[index].parameters.of(parameters()));
    }
    const compute_scope scope(threads_);
    auto total = regression_ ? squared_error(outputs_, samples.targets, output_size_, gradient)
                             : cross_entropy(outputs_, samples.labels, classes_, gradient,
                                             samples.class_weights);
    if (!finite) total.loss = std::numeric_limits<double>::quiet_NaN();
    return total;
  }

  void run(extent tasks) const {
    const compute_scope scope(threads_);
    program_.space.run(tasks);
  }

  model_layout layout_;
  std::shared_ptr<const std::vector<float>> constants_;  ///< The program points into these.
  bool regression_;
  std::size_t classes_, batch_size_;
  int threads_;
  program program_;
  std::size_t input_size_, output_size_;  ///< For one sample.
  std::span<const float> outputs_;
};

/// oneDNN divides a primitive's work among threads when the primitive is made, so a program must
/// be compiled within this scope.
compute_scope compile_scope(const graph& model, std::size_t batch_size, int threads) {
  if (batch_size < 1) throw input_error("a batch must have at least one sample");
  if (threads < 1) throw input_error("a learner needs at least one thread, not {}", threads);
  if (model.layout.size() == 0) throw input_error("model \"{}\" has nothing to train", model.name);
  return compute_scope(threads);
}

}  // namespace
}  // namespace engine

bool has_bf16() { return engine::has_bf16_products(); }

std::unique_ptr<learner> make_learner(const graph& model, std::size_t batch_size, int threads) {
  const auto scope = engine::compile_scope(model, batch_size, threads);
  return std::make_unique<engine::executor>(model, batch_size, threads, true);
}

std::unique_ptr<learner> make_scorer(const graph& model, std::size_t batch_size, int threads) {
  const auto scope = engine::compile_scope(model, batch_size, threads);
  return std::make_unique<engine::executor>(model, batch_size, threads, false);
}

std::size_t learner_memory(const graph& model, std::size_t batch_size, int threads) {
  const auto scope = engine::compile_scope(model, batch_size, threads);
  const auto constants = model.constants ? model.constants->size() * sizeof(float) : 0;
  return engine::program(model, batch_size, true).space.plan() + constants;
}

}  // namespace covey
