#include "core/engine/executor.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/engine/compute_scope.hpp"
#include "core/engine/cross_entropy.hpp"
#include "core/engine/loops.hpp"
#include "core/engine/operators.hpp"
#include "core/error.hpp"

namespace covey {
namespace engine {
namespace {

COVEY_VECTORISED bool all_finite(std::span<const float> values) {
  int others = 0;
#pragma omp simd reduction(| : others)
  for (const float* value = values.data(); value < values.data() + values.size(); ++value)
    others |= std::abs(*value) <= std::numeric_limits<float>::max() ? 0 : -1;
  return others == 0;
}

dnnl::memory::dims extents_of(const std::vector<std::size_t>& sizes) {
  return {sizes.begin(), sizes.end()};
}

/// Kernels overwrite their inputs' gradients, where a tensor with two readers would need a sum.
void require_single_readers(const graph& model) {
  std::vector<int> readers(model.tensors.size());
  for (const auto& op : model.operations)
    for (const auto input : op.inputs)
      if (++readers[input] > 1)
        throw input_error("tensor \"{}\" feeds more than one operator, which covey cannot train",
                          model.tensors[input].name);
}

class executor final : public learner {
public:
  executor(const graph& model, std::size_t batch_size, int threads)
      : layout_(model.layout),
        sample_size_(model.input.size()),
        classes_(model.classes),
        batch_size_(batch_size),
        threads_(threads),
        parameters_(space_.allocate(layout_.size())),
        gradients_(space_.allocate(layout_.size())),
        layers_(layout_.layers.size()) {
    std::vector<variable> tensors(model.tensors.size());
    tensors.front().value = space_.allocate(float_layout(batch_of(model.input), tag::nchw));
    inputs_ = tensors.front().value.entries();
    for (const auto& op : model.operations) {
      site at{space_, mode_, op, {}, {}, batch_of(model.tensors[op.output].shape)};
      for (const auto index : op.inputs) at.inputs.push_back(tensors[index]);
      for (const auto index : op.parameters) at.parameters.push_back(view(model.parameters[index]));
      auto& owner = layers_[op.layer];
      owner = then(std::move(owner), compile(at));
      tensors[op.output] = owner.output;
    }
  }

  std::span<float> parameters() override { return parameters_; }
  std::span<float> gradients() override { return gradients_; }

  float step(const batch& samples, std::uint64_t noise, layer_hooks& hooks) override {
    check(samples, batch_size_);
    mode_ = {.training = true, .noise = noise};
    const auto loss =
        static_cast<float>(forward(samples, hooks).loss / static_cast<double>(batch_size_));
    hooks.after_loss(loss);
    for (auto index = layers_.size(); index-- > 0;) {
      run(layers_[index].backward);
      hooks.after_backward(index);
    }
    return loss;
  }

  score evaluate(const batch& samples) override {
    check(samples, 0);
    if (samples.labels.empty()) return {};
    mode_ = {};
    layer_hooks none;
    return forward(samples, none);
  }

private:
  dnnl::memory::dims batch_of(sample_shape shape) const {
    return extents_of({batch_size_, shape.channels, shape.height, shape.width});
  }

  variable view(const parameter& trained) const {
    const auto extents = extents_of(trained.dimensions);
    dnnl::memory::dims strides(extents.size(), 1);
    for (auto axis = extents.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * extents[axis];
    const dnnl::memory::desc plain(extents, dnnl::memory::data_type::f32, strides);
    return {{plain, trained.place.of(parameters_).data()},
            {plain, trained.place.of(gradients_).data()}};
  }

  void check(const batch& samples, std::size_t fewest) const {
    const auto count = samples.labels.size();
    if (count < fewest || count > batch_size_ || samples.inputs.size() != count * sample_size_)
      throw std::invalid_argument(
          fmt::format("a batch has {} labels and {} values, but the learner takes {} samples of {}",
                      count, samples.inputs.size(), batch_size_, sample_size_));
    for (const auto label : samples.labels)
      if (label < 0 || std::cmp_greater_equal(label, classes_))
        throw std::invalid_argument(
            fmt::format("a sample has label {}, but the model has {} classes", label, classes_));
  }

  /// Samples never mix, so the rows that a short batch leaves unwritten do no harm.
  score forward(const batch& samples, layer_hooks& hooks) {
    std::ranges::copy(samples.inputs, inputs_.begin());
    bool finite = true;
    for (std::size_t index = 0; index < layers_.size(); ++index) {
      hooks.before_forward(index);
      run(layers_[index].forward);
      // ReLU, tanh and max pooling can each turn an infinity into a plausible number.
      finite = finite && all_finite(layout_.layers[index].parameters.of(parameters_));
    }
    const compute_scope scope(threads_);
    const auto& logits = layers_.back().output;
    auto total =
        cross_entropy(logits.value.entries(), samples.labels, classes_, logits.gradient.entries());
    if (!finite) total.loss = std::numeric_limits<double>::quiet_NaN();
    return total;
  }

  void run(const routine& tasks) const {
    const compute_scope scope(threads_);
    for (const auto& work : tasks) work();
  }

  model_layout layout_;
  std::size_t sample_size_, classes_, batch_size_;
  int threads_;
  workspace space_;
  pass_mode mode_;
  std::span<float> parameters_, gradients_, inputs_;
  std::vector<kernel> layers_;
};

}  // namespace
}  // namespace engine

std::unique_ptr<learner> make_learner(const graph& model, std::size_t batch_size, int threads) {
  if (batch_size < 1) throw input_error("a batch must have at least one sample");
  if (threads < 1) throw input_error("a learner needs at least one thread, not {}", threads);
  if (model.layout.size() == 0) throw input_error("model \"{}\" has nothing to train", model.name);
  engine::require_single_readers(model);
  // oneDNN divides a primitive's work among threads when the primitive is made.
  const engine::compute_scope scope(threads);
  return std::make_unique<engine::executor>(model, batch_size, threads);
}

}  // namespace covey
