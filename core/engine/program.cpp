#include "core/engine/program.hpp"

#include <algorithm>
#include <deque>
#include <functional>

#include "core/engine/fusion.hpp"
#include "core/error.hpp"
#include "core/graph/operator.hpp"

namespace covey::engine {
namespace {

/// Compiles the operations first to last, and then differentiates them last to first.
class compiler {
public:
  compiler(program& result, const graph& model, std::size_t batch_size, precision_kind precision)
      : result_(result),
        space_(result.space),
        model_(model),
        batch_size_(static_cast<std::int64_t>(batch_size)),
        precision_(precision),
        operations_(fuse(model)),
        constants_(model.constants ? space_.borrow(*model.constants) : array{}),
        tensors_(model.tensors.size()),
        gradients_(model.tensors.size()) {}

  void add_forward(bool for_training) {
    result_.inputs = space_.keep(space_.allocate(plain_layout(extents_of(0))));
    add_operations(result_.forward, for_training, [&](const array& logits) {
      result_.outputs = space_.keep(space_.plain(logits));
    });
  }

  /// A second forward pass, between the inputs and outputs that another compiler has made.
  void add_scoring() {
    add_operations(result_.scoring, false,
                   [&](const array& logits) { space_.copy(logits, result_.outputs); });
  }

  void add_backward() {
    result_.output_gradients = space_.keep(space_.allocate(result_.outputs.layout));
    accumulate(operations_.back().output, result_.output_gradients);
    for (auto index = operations_.size(); index-- > 0;)
      record(result_.backward[operations_[index].op->layer], [&] { differentiate(index); });
  }

private:
  void add_operations(std::vector<extent>& layers, bool for_training,
                      const std::function<void(const array&)>& add_outputs) {
    layers.assign(model_.layout.layers.size(), {});
    tensors_.front().value = result_.inputs;
    for (const auto& next : operations_)
      record(layers[next.op->layer], [&] { compile(next, for_training); });
    record(layers[operations_.back().op->layer], [&] { add_outputs(kernels_.back().output); });
  }

  /// Extends `tasks` over those that `add_tasks` adds.
  void record(extent& tasks, const std::function<void()>& add_tasks) const {
    if (tasks.size == 0) tasks.offset = space_.task_count();
    add_tasks();
    tasks.size = space_.task_count() - tasks.offset;
  }

  dims extents_of(std::size_t tensor) const {
    return with_batch(model_.dimensions(tensor), batch_size_);
  }

  void compile(const fused_operation& next, bool for_training) {
    const auto& op = *next.op;
    const auto make_kernel = definition_of(op).compile;
    if (make_kernel == nullptr)
      throw input_error("operator \"{}\" is a {}, which has no kernel", op.name, op.type);
    auto& at = sites_.emplace_back(kernel_context{space_, result_.mode, op, extents_of(next.output),
                                                  next.limits, for_training, precision_});
    for (const auto index : next.inputs) at.inputs.push_back(tensors_[index]);
    for (const auto index : op.parameters)
      at.parameters.push_back(operand_of(model_.parameters[index]));
    tensors_[next.output] = {
        kernels_.emplace_back(make_kernel(at)).output,
        at.trains_parameters() || std::ranges::any_of(at.inputs, &variable::wants_gradient)};
  }

  operand operand_of(const parameter& given) const {
    dims extents(given.dimensions.begin(), given.dimensions.end());
    if (extents.empty()) extents = {1};
    const auto within = [&](const array& flat) {
      return array{plain_layout(extents), {flat.place.owner, given.place.offset}};
    };
    if (given.kept == storage::trained)
      return {within(result_.parameters), within(result_.gradients)};
    return {
        within(given.kept == storage::statistic ? result_.statistics : constants_), {}, given.kept};
  }

  void differentiate(std::size_t index) {
    const auto& next = operations_[index];
    if (const auto& gradient = gradients_[next.output]) {
      const auto found = kernels_[index].backward(gradient);
      for (std::size_t input = 0; input < found.size(); ++input)
        accumulate(next.inputs[input], found[input]);
      return;
    }
    // The loss does not depend on this operation, or else nothing here is trained.
    for (const auto& unused : sites_[index].parameters)
      if (unused.gradient) space_.fill_with_zeros(unused.gradient);
  }

  void accumulate(std::size_t tensor, const array& term) {
    if (!tensors_[tensor].wants_gradient) return;
    auto& sum = gradients_[tensor];
    if (!sum) {
      sum = term;
      return;
    }
    const auto& layout = sum.layout == term.layout ? sum.layout : tensors_[tensor].value.layout;
    const auto earlier = space_.convert(sum, layout);
    sum = space_.map(std::plus{}, earlier, space_.convert(term, layout));
  }

  program& result_;
  workspace& space_;
  const graph& model_;
  std::int64_t batch_size_;
  precision_kind precision_;
  std::vector<fused_operation> operations_;
  array constants_;
  std::vector<variable> tensors_;
  std::vector<array> gradients_;  ///< By tensor: the sum over the readers differentiated so far.
  std::deque<kernel_context> sites_;
  std::vector<kernel> kernels_;
};

}  // namespace

program::program(const graph& model, std::size_t batch_size, bool for_training)
    : parameters(space.keep(space.allocate(model.layout.size()))),
      gradients(for_training ? space.keep(space.allocate(model.layout.size())) : array{}),
      statistics(space.keep(space.allocate(model.statistics))),
      backward(model.layout.layers.size()) {
  const auto precision =
      for_training && has_bf16_products() ? model.precision : precision_kind::fp32;
  compiler builder(*this, model, batch_size, precision);
  builder.add_forward(for_training);
  if (for_training) builder.add_backward();
  if (precision == precision_kind::fp32) {
    scoring = forward;
  } else {
    compiler(*this, model, batch_size, precision_kind::fp32).add_scoring();
  }
}

}  // namespace covey::engine
