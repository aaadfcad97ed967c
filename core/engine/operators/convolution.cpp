#include <utility>

#include "core/engine/operators.hpp"

namespace covey::engine {
namespace {

/// Compiles the three passes of a convolution, each in the layouts that oneDNN prefers for it.
class convolution_compiler {
public:
  explicit convolution_compiler(const site& at)
      : space_(at.space),
        input_(at.inputs.front()),
        weights_(at.parameters[0]),
        bias_(at.parameters[1]),
        any_input_(float_layout(input_.value.layout.dims(), tag::any)),
        any_weights_(float_layout(weights_.value.layout.dims(), tag::any)),
        any_output_(float_layout(at.output_extents, tag::any)),
        strides_(at.op.get<integer_list>("strides")),
        pads_(at.op.get<integer_list>("pads")),
        forward_({dnnl::prop_kind::forward_training, direct, any_input_, any_weights_,
                  bias_.value.layout, any_output_, strides_, before(), after()},
                 primitive_attributes(), space_.cpu()),
        result_{allocate_output(at, forward_.dst_desc())} {}

  kernel compile() && {
    const auto source = add_forward();
    add_parameter_gradients(source);
    if (input_.wants_gradient()) add_input_gradient();
    return std::move(result_);
  }

private:
  static constexpr auto direct = dnnl::algorithm::convolution_direct;

  dnnl::memory::dims before() const { return {pads_[0], pads_[1]}; }
  dnnl::memory::dims after() const { return {pads_[2], pads_[3]}; }

  array read(routine& tasks, const array& source, const dnnl::memory::desc& layout) {
    const auto copy = space_.in_layout(source, layout);
    space_.convert(tasks, source, copy);
    return copy;
  }

  /// Returns the input as the forward pass read it, which is likely to suit the backward one.
  array add_forward() {
    auto& tasks = result_.forward;
    const auto x = read(tasks, input_.value, forward_.src_desc());
    const auto w = read(tasks, weights_.value, forward_.weights_desc());
    tasks.push_back(space_.bind(forward_, {{DNNL_ARG_SRC, x},
                                           {DNNL_ARG_WEIGHTS, w},
                                           {DNNL_ARG_BIAS, bias_.value},
                                           {DNNL_ARG_DST, result_.output.value}}));
    return x;
  }

  void add_parameter_gradients(const array& source) {
    const dnnl::convolution_backward_weights::primitive_desc pass(
        {direct, any_input_, any_weights_, bias_.value.layout, any_output_, strides_, before(),
         after()},
        primitive_attributes(), space_.cpu(), forward_);
    auto& tasks = result_.backward;
    const auto x = read(tasks, source, pass.src_desc());
    const auto dy = read(tasks, result_.output.gradient, pass.diff_dst_desc());
    const auto dw = space_.in_layout(weights_.gradient, pass.diff_weights_desc());
    tasks.push_back(space_.bind(pass, {{DNNL_ARG_SRC, x},
                                       {DNNL_ARG_DIFF_DST, dy},
                                       {DNNL_ARG_DIFF_WEIGHTS, dw},
                                       {DNNL_ARG_DIFF_BIAS, bias_.gradient}}));
    space_.convert(tasks, dw, weights_.gradient);
  }

  void add_input_gradient() {
    const dnnl::convolution_backward_data::primitive_desc pass(
        {direct, any_input_, any_weights_, any_output_, strides_, before(), after()},
        primitive_attributes(), space_.cpu(), forward_);
    auto& tasks = result_.backward;
    const auto w = read(tasks, weights_.value, pass.weights_desc());
    const auto dy = read(tasks, result_.output.gradient, pass.diff_dst_desc());
    const auto dx = space_.in_layout(input_.gradient, pass.diff_src_desc());
    tasks.push_back(space_.bind(
        pass, {{DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_SRC, dx}}));
    space_.convert(tasks, dx, input_.gradient);
  }

  workspace& space_;
  variable input_, weights_, bias_;
  dnnl::memory::desc any_input_, any_weights_, any_output_;
  integer_list strides_, pads_;
  dnnl::convolution_forward::primitive_desc forward_;
  kernel result_;
};

}  // namespace

kernel compile_convolution(const site& at) {
  return is_narrow_convolution(at) ? compile_narrow_convolution(at)
                                   : convolution_compiler(at).compile();
}

}  // namespace covey::engine
