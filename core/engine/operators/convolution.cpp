#include <string_view>

#include "core/engine/operators.hpp"

namespace covey::engine {
namespace {

/// Compiles the three passes of a convolution, each in the layouts that oneDNN prefers for it.
class convolution_compiler {
public:
  explicit convolution_compiler(const site& at)
      : at_(at),
        space_(at.space),
        weights_(at.parameter(0).seen_as(plain_layout(grouped_extents(at)))),
        bias_(at.parameter(1)),
        any_input_(float_layout(at.input().extents(), tag::any)),
        any_weights_(float_layout(weights_.extents(), tag::any)),
        any_output_(float_layout(at.output_extents, tag::any)),
        strides_(at.op.get<integer_list>("strides")),
        dilations_(at.attribute_or("dilations", integer_list{1, 1})),
        pads_(at.op.get<integer_list>("pads")),
        forward_({dnnl::prop_kind::forward_training, direct, any_input_, any_weights_, bias_.layout,
                  any_output_, strides_, gaps(), before(), after()},
                 primitive_attributes(), space_.cpu()) {}

  array add_forward() {
    input_ = space_.convert(at_.input(), forward_.src_desc());
    const auto w = space_.convert(weights_, forward_.weights_desc());
    const auto y = space_.allocate(forward_.dst_desc());
    space_.add_primitive(
        forward_,
        {{DNNL_ARG_SRC, input_}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_BIAS, bias_}, {DNNL_ARG_DST, y}});
    return y;
  }

  input_gradients operator()(array dy) const {
    if (at_.trains_parameters()) dy = add_parameter_gradients(dy);
    if (!at_.wants_input_gradient()) return {};
    return {add_input_gradient(dy)};
  }

private:
  static constexpr auto direct = dnnl::algorithm::convolution_direct;

  static dims grouped_extents(const site& at) {
    const auto groups = at.attribute_or<std::int64_t>("group", 1);
    const auto all = at.parameter(0).extents();
    return groups == 1 ? all : dims{groups, all[0] / groups, all[1], all[2], all[3]};
  }

  dims gaps() const { return {dilations_[0] - 1, dilations_[1] - 1}; }
  dims before() const { return {pads_[0], pads_[1]}; }
  dims after() const { return {pads_[2], pads_[3]}; }

  /// Returns the output's gradient as this pass read it, which is likely to suit the next one.
  array add_parameter_gradients(const array& gradient) const {
    const dnnl::convolution_backward_weights::primitive_desc pass(
        {direct, any_input_, any_weights_, bias_.layout, any_output_, strides_, gaps(), before(),
         after()},
        primitive_attributes(), space_.cpu(), forward_);
    // Its depthwise kernel for ARM's SVE gets some gradients wrong.
    const std::string_view method = pass.impl_info_str();
    if (is_depthwise(at_) && (!method.starts_with("jit") || method.find("sve") != method.npos)) {
      add_depthwise_gradients(at_, input_, gradient);
      return gradient;
    }
    const auto x = space_.convert(input_, pass.src_desc());
    const auto dy = space_.convert(gradient, pass.diff_dst_desc());
    const auto plain = at_.gradient(0).seen_as(weights_.layout);
    const bool in_place = plain.layout == pass.diff_weights_desc();
    const auto dw = in_place ? plain : space_.allocate(pass.diff_weights_desc());
    space_.add_primitive(pass, {{DNNL_ARG_SRC, x},
                                {DNNL_ARG_DIFF_DST, dy},
                                {DNNL_ARG_DIFF_WEIGHTS, dw},
                                {DNNL_ARG_DIFF_BIAS, at_.gradient(1)}});
    if (!in_place) space_.copy(dw, plain);
    return dy;
  }

  array add_input_gradient(const array& gradient) const {
    const dnnl::convolution_backward_data::primitive_desc pass(
        {direct, any_input_, any_weights_, any_output_, strides_, gaps(), before(), after()},
        primitive_attributes(), space_.cpu(), forward_);
    const auto w = space_.convert(weights_, pass.weights_desc());
    const auto dy = space_.convert(gradient, pass.diff_dst_desc());
    const auto dx = space_.allocate(pass.diff_src_desc());
    space_.add_primitive(pass,
                         {{DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_SRC, dx}});
    return dx;
  }

  const site& at_;
  workspace& space_;
  array weights_, bias_;
  array input_;  ///< As the forward pass read it, which is likely to suit the backward one.
  memory_layout any_input_, any_weights_, any_output_;
  integer_list strides_, dilations_, pads_;
  dnnl::convolution_forward::primitive_desc forward_;
};

}  // namespace

kernel compile_convolution(const site& at) {
  if (is_narrow_convolution(at)) return compile_narrow_convolution(at);
  if (suits_winograd(at)) return compile_winograd(at);
  convolution_compiler passes(at);
  return {passes.add_forward(), passes};
}

}  // namespace covey::engine
