#include <string_view>

#include "core/operators/convolution.hpp"

namespace covey::operators {
namespace {

/// Compiles the three passes of a convolution, each in the layouts that oneDNN prefers for it.
class convolution_compiler {
public:
  explicit convolution_compiler(const kernel_context& at)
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

  static dims grouped_extents(const kernel_context& at) {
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

  const kernel_context& at_;
  workspace& space_;
  array weights_, bias_;
  array input_;  ///< As the forward pass read it, which is likely to suit the backward one.
  memory_layout any_input_, any_weights_, any_output_;
  integer_list strides_, dilations_, pads_;
  dnnl::convolution_forward::primitive_desc forward_;
};

kernel compile_convolution(const kernel_context& at) {
  if (is_narrow_convolution(at)) return compile_narrow_convolution(at);
  if (suits_winograd(at)) return compile_winograd(at);
  convolution_compiler passes(at);
  return {passes.add_forward(), passes};
}

value translate_convolution(const node_context& at) {
  const window_input input(at);
  auto shape = at.constant_at(1).shape;
  if (shape.size() != at.shape().size()) throw input_error("its weights have the wrong rank");
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  const auto filters = at.state.add_operand(at.constant_at(1), at.op.inputs[1],
                                            {shape.begin(), shape.end()}, storage::trained);
  auto attributes = input.geometry({shape[2], shape[3]});
  attributes["dilations"] = input.pair("dilations");
  attributes["group"] = at.op.integer("group", 1);
  return input.apply("Conv", attributes, with_bias(at, filters, 2));
}

dimension_list convolution_shape(const shape_context& at) {
  at.require_rank(3);
  const auto window = at.list("kernel_shape", 2, 1);
  const auto groups = at.number("group");
  const auto channels = at.operand(0).at(0);
  if (groups == 0 || at.input()[0] % groups != 0 || channels % groups != 0)
    throw input_error("{} channels in and {} out make no {} groups", at.input()[0], channels,
                      groups);
  at.require_operand(0, {channels, at.input()[0] / groups, window[0], window[1]});
  at.require_operand(1, {channels});
  return at.window_output(channels, at.list("dilations", 2, 1), false);
}

std::optional<std::size_t> convolution_head_axis(const operation& op) {
  if (op.get<std::int64_t>("group") != 1) return std::nullopt;
  return 0;
}

}  // namespace

operator_list convolution_operators() {
  return {
      {.type = "Conv",
       .translate = translate_convolution,
       .shape = convolution_shape,
       .compile = compile_convolution,
       .kind = layer_kind::convolution,
       .initialise = glorot_weights,
       .bias_axis = feature_axis::first,
       .head_axis = convolution_head_axis},
  };
}

}  // namespace covey::operators
