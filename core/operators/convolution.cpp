#include <string_view>

#include "core/operators/convolution.hpp"

namespace covey::operators {
namespace {

/// A depthwise convolution waits for memory, so rounding its operands would only add to its time.
/// oneDNN 2.6 gets the weights' gradient wrong in bf16 if the input is narrower than the stride.
bool multiplies_in_bf16(const kernel_context& at) {
  const window_axis across(at, 1);
  return at.precision == precision_kind::bf16 && !is_depthwise(at) &&
         across.inputs >= across.stride;
}

/// What oneDNN's three passes share. The layouts leave it to each pass to choose what it prefers.
/// A pass reads two arrays as `factor`s and writes the third as a `result`.
struct library_convolution {
  static constexpr auto direct = dnnl::algorithm::convolution_direct;

  const kernel_context& at;
  workspace& space = at.space;
  window_axis down{at, 0}, across{at, 1};
  array weights = grouped(at.parameter(0)), bias = at.parameter(1);
  dims input_extents = at.input().extents();
  dims strides{down.stride, across.stride}, gaps{down.dilation - 1, across.dilation - 1};
  dims before{down.pad_before, across.pad_before}, after{down.pad_after, across.pad_after};
  dnnl::convolution_forward::primitive_desc forward{
      {dnnl::prop_kind::forward_training, direct, factor(input_extents), factor(weights.extents()),
       bias.layout, result(at.output_extents), strides, gaps, before, after},
      primitive_attributes(),
      space.cpu()};

  memory_layout factor(const dims& extents) const {
    return {extents, multiplies_in_bf16(at) ? data_type::bf16 : data_type::f32, tag::any};
  }
  static memory_layout result(const dims& extents) { return float_layout(extents, tag::any); }

  array grouped(const array& filters) const {
    const auto groups = at.op.integer("group");
    const auto all = filters.extents();
    return filters.seen_as(
        plain_layout(groups == 1 ? all : dims{groups, all[0] / groups, all[1], all[2], all[3]}));
  }

  /// Returns the output's gradient as this pass read it, which is likely to suit the next one.
  array add_parameter_gradients(const array& input, const array& gradient) const {
    const dnnl::convolution_backward_weights::primitive_desc pass(
        {direct, factor(input_extents), result(weights.extents()), bias.layout,
         factor(at.output_extents), strides, gaps, before, after},
        primitive_attributes(), space.cpu(), forward);
    // Its depthwise kernel for ARM's SVE gets some gradients wrong.
    const std::string_view method = pass.impl_info_str();
    if (is_depthwise(at) && (!method.starts_with("jit") || method.find("sve") != method.npos)) {
      add_depthwise_gradients(at, input, gradient);
      return gradient;
    }
    const auto x = space.convert(input, pass.src_desc());
    const auto dy = space.convert(gradient, pass.diff_dst_desc());
    const auto plain = at.gradient(0).seen_as(weights.layout);
    const bool in_place = plain.layout == pass.diff_weights_desc();
    const auto dw = in_place ? plain : space.allocate(pass.diff_weights_desc());
    space.add_primitive(pass, {{DNNL_ARG_SRC, x},
                               {DNNL_ARG_DIFF_DST, dy},
                               {DNNL_ARG_DIFF_WEIGHTS, dw},
                               {DNNL_ARG_DIFF_BIAS, at.gradient(1)}});
    if (!in_place) space.copy(dw, plain);
    return dy;
  }

  array add_input_gradient(const array& gradient) const {
    const dnnl::convolution_backward_data::primitive_desc pass(
        {direct, result(input_extents), factor(weights.extents()), factor(at.output_extents),
         strides, gaps, before, after},
        primitive_attributes(), space.cpu(), forward);
    const auto w = space.convert(weights, pass.weights_desc());
    const auto dy = space.convert(gradient, pass.diff_dst_desc());
    const auto dx = space.allocate(pass.diff_src_desc());
    space.add_primitive(pass,
                        {{DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_DIFF_DST, dy}, {DNNL_ARG_DIFF_SRC, dx}});
    return dx;
  }
};

kernel compile_convolution(const kernel_context& at) {
  if (is_narrow_convolution(at)) return compile_narrow_convolution(at);
  if (suits_winograd(at) && !multiplies_in_bf16(at)) return compile_winograd(at);
  const library_convolution passes{at};
  const auto x = at.space.convert(at.input(), passes.forward.src_desc());
  const auto w = at.space.convert(passes.weights, passes.forward.weights_desc());
  const auto y = at.space.allocate(passes.forward.dst_desc());
  at.space.add_primitive(
      passes.forward,
      {{DNNL_ARG_SRC, x}, {DNNL_ARG_WEIGHTS, w}, {DNNL_ARG_BIAS, passes.bias}, {DNNL_ARG_DST, y}});
  return {y, [passes, x, &at](array dy) -> input_gradients {
            // The input as the forward pass read it is likely to suit this one too.
            if (at.trains_parameters()) dy = passes.add_parameter_gradients(x, dy);
            if (!at.wants_input_gradient()) return {};
            return {passes.add_input_gradient(dy)};
          }};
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
  if (op.integer("group") != 1) return std::nullopt;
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
