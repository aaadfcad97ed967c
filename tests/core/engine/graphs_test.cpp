// The operators and the shapes of graph that imported models have.

#include <boost/test/unit_test.hpp>

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "core/engine/executor.hpp"
#include "core/graph/builtin.hpp"
#include "core/graph/construction.hpp"
#include "core/graph/model.hpp"
#include "core/maths/random.hpp"
#include "tests/core/engine/problem.hpp"

namespace covey::testing {
namespace {

using number = std::int64_t;
using tensor_list = std::vector<std::size_t>;

struct window {
  integer_list shape{3, 3}, strides{1, 1}, pads{1, 1, 1, 1}, dilations{1, 1};
  number group = 1;
  bool bias = true;
};

/// Builds any graph. Each call returns the new tensor, and the input is tensor 0.
class test_graph {
public:
  explicit test_graph(const dimension_list& input) : model_{.input = {volume(input), 1, 1}} {
    add_tensor(model_, "input", input);
  }

  std::size_t apply(const std::string& type, tensor_list inputs, attribute_map attributes = {},
                    const std::vector<dimension_list>& parameters = {}) {
    operation op{.type = type, .attributes = std::move(attributes), .inputs = std::move(inputs)};
    for (const auto& dimensions : parameters) {
      const auto slot = op.parameters.size();
      const bool running = type == "BatchNormalization" && slot >= 2;
      op.parameters.push_back(add_parameter(
          model_, type + std::to_string(model_.operations.size()) + "." + std::to_string(slot),
          dimensions, running ? storage::statistic : storage::trained));
    }
    return add_operation(model_, std::move(op));
  }

  std::size_t convolve(std::size_t x, std::size_t channels, const window& how = {}) {
    std::vector<dimension_list> parameters{{channels, dimensions(x)[0] / how.group,
                                            static_cast<std::size_t>(how.shape[0]),
                                            static_cast<std::size_t>(how.shape[1])}};
    if (how.bias) parameters.push_back({channels});
    return apply("Conv", {x},
                 {{"kernel_shape", how.shape},
                  {"strides", how.strides},
                  {"pads", how.pads},
                  {"dilations", how.dilations},
                  {"group", how.group}},
                 parameters);
  }

  std::size_t dense(std::size_t x, std::size_t width) {
    return apply("Gemm", {x}, {{"transB", number{1}}}, {{width, dimensions(x).back()}, {width}});
  }

  std::size_t normalise(std::size_t x) {
    return apply("BatchNormalization", {x}, {{"epsilon", 1e-3F}, {"momentum", 0.8F}},
                 std::vector(4, dimension_list{dimensions(x)[0]}));
  }

  std::size_t join(tensor_list parts, number axis = 1) {
    return apply("Concat", std::move(parts), {{"axis", axis}});
  }

  std::size_t reshape(std::size_t x, dimension_list to) {
    return add_operation(model_, {.type = "Reshape", .inputs = {x}}, std::move(to));
  }

  /// Makes constants of these parameters of the last operation.
  void freeze(const std::vector<std::size_t>& slots) {
    for (const auto slot : slots)
      model_.parameters[model_.operations.back().parameters[slot]].kept = storage::constant;
  }

  /// A batch of 3 sends a convolution of few channels to oneDNN, and one of 5 to the narrow kernel,
  /// which gives its readers another layout.
  void check() const {
    const auto model = regression();
    check_against_reference({model, 3}, 12);
    check_against_reference({model, 5}, 4, 2);
  }

  /// Regresses on every value of the last tensor.
  graph regression() const {
    auto model = model_;
    model.task = task_kind::regression;
    model.classes = volume(model.tensors.back().dimensions);
    std::vector<float> constants(lay_out(model));
    random_stream random(2, purpose::sampling);
    for (float& value : constants) value = static_cast<float>(random.uniform() / 4 + 0.125);
    model.constants = std::make_shared<const std::vector<float>>(std::move(constants));
    return model;
  }

private:
  const dimension_list& dimensions(std::size_t x) const { return model_.tensors[x].dimensions; }

  graph model_;
};

/// Checks what `build(net, x)` adds. A convolution makes `x`, so that its parameters' gradients
/// test those by `x`, and a second one reads the result, so that it meets any padding.
void check_on(std::size_t channels, auto build) {
  test_graph net({2, 5, 6});
  const auto y = build(net, net.convolve(0, channels));
  net.check();
  if constexpr (std::is_same_v<decltype(y), const std::size_t>) {
    net.convolve(y, 2, {.shape = {1, 1}, .pads = {0, 0, 0, 0}});
    net.check();
  }
}

/// For a `build` whose result is no image.
constexpr bool no_image = false;

std::vector<window> varied_windows() {
  return {{.bias = false},
          {.strides = {2, 2}},
          {.strides = {2, 1}, .pads = {0, 0, 1, 1}},
          {.pads = {2, 1, 2, 1}, .dilations = {2, 1}},
          {.shape = {1, 1}, .strides = {2, 2}, .pads = {0, 0, 0, 0}, .bias = false},
          {.shape = {1, 1}, .pads = {0, 0, 0, 0}},
          {.shape = {1, 7}, .pads = {0, 3, 0, 3}},
          {.shape = {7, 7}, .strides = {2, 2}, .pads = {3, 3, 3, 3}},
          {.shape = {4, 4}, .strides = {4, 4}, .pads = {0, 0, 0, 0}}};
}

BOOST_AUTO_TEST_CASE(convolutions_may_be_strided_dilated_and_unevenly_padded) {
  for (const auto& how : varied_windows())
    for (const std::size_t channels : {3, 12})
      check_on(channels, [&](test_graph& net, auto x) { return net.convolve(x, 9, how); });
}

/// With AVX-512, one thread takes these 13 samples as one group, and two threads take two groups of
/// eight. The pictures have more pixels than one chunk holds.
BOOST_AUTO_TEST_CASE(narrow_convolutions_give_the_same_bits_in_groups_of_any_size) {
  for (const auto& how : varied_windows()) {
    test_graph net({2, 13, 11});
    const auto pooled = net.apply("MaxPool", {net.convolve(net.convolve(0, 5), 7, how)},
                                  {{"kernel_shape", integer_list{2, 2}},
                                   {"strides", integer_list{2, 2}},
                                   {"pads", integer_list{0, 0, 0, 0}},
                                   {"ceil_mode", number{0}},
                                   {"count_include_pad", number{0}}});
    net.convolve(pooled, 3);
    const problem given(net.regression(), 13);
    check_against_reference(given, 1);
    if (!has_bf16()) continue;  // It implies AVX-512. An old CPU uses oneDNN, whose bits vary.
    const auto one = given.start(1), two = given.start(2);
    layer_hooks none;
    BOOST_TEST(one->step(given.samples(), 0, none) == two->step(given.samples(), 0, none));
    BOOST_TEST(std::ranges::equal(one->gradients(), two->gradients()));
  }
}

BOOST_AUTO_TEST_CASE(convolutions_in_bf16_differ_from_fp32_only_by_rounding) {
  auto windows = varied_windows();
  windows.insert(windows.end(), {{}, {.group = 2}, {.group = 4}});
  for (const auto& how : windows)
    for (const std::size_t channels : {12, 32}) {
      test_graph net({3, 6, 7});
      net.convolve(net.convolve(0, channels), channels, how);
      check_in_bf16({net.regression(), 3});
      check_in_bf16({net.regression(), 5}, 2);
    }
}

/// The last layers of a ResNet see such pictures when its input is small.
BOOST_AUTO_TEST_CASE(a_window_in_bf16_may_be_larger_than_the_picture) {
  for (const std::size_t side : {1, 2}) {
    BOOST_TEST_INFO_SCOPE(side);
    test_graph net({16, side, side});
    net.convolve(net.convolve(net.convolve(0, 32), 32, {.strides = {2, 2}}), 16);
    check_against_reference({net.regression(), 4}, 12);
    check_in_bf16({net.regression(), 4});
  }
}

BOOST_AUTO_TEST_CASE(dense_layers_in_bf16_differ_from_fp32_only_by_rounding) {
  for (const auto& input : std::vector<dimension_list>{{1}, {33}, {4, 7}})
    for (const std::size_t width : {1, 19})
      for (const std::size_t batch_size : {1, 6}) {
        BOOST_TEST_INFO_SCOPE(volume(input) << " to " << width << ", batch " << batch_size);
        test_graph net(input);
        const auto unflipped =
            net.apply("Gemm", {net.dense(0, 5)}, {{"transB", number{0}}}, {{5, width}});
        net.dense(unflipped, width);
        check_in_bf16({net.regression(), batch_size});
      }
}

/// These are wide enough for Winograd's method. A batch of 5 has more tiles than one chunk holds.
BOOST_AUTO_TEST_CASE(wide_convolutions_match_their_definition_at_every_edge) {
  const std::vector<window> windows{{}, {.pads = {2, 0, 1, 2}, .bias = false}};
  for (const auto& how : windows) {
    test_graph net({2, 7, 6});
    net.convolve(net.convolve(0, 16), 32, how);
    net.check();
  }
}

BOOST_AUTO_TEST_CASE(convolutions_may_be_grouped_or_depthwise) {
  for (const std::size_t channels : {6, 16}) {
    const auto each = static_cast<number>(channels);
    const std::vector<window> windows{{.group = 2},
                                      {.group = each},
                                      {.strides = {2, 2}, .group = each, .bias = false},
                                      {.strides = {2, 2}, .pads = {0, 0, 1, 1}, .group = each},
                                      {.pads = {2, 2, 2, 2}, .dilations = {2, 2}, .group = each},
                                      {.shape = {7, 7}, .pads = {3, 3, 3, 3}, .group = each}};
    for (const auto& how : windows)
      check_on(channels, [&](test_graph& net, auto x) { return net.convolve(x, channels, how); });
    check_on(channels, [&](test_graph& net, auto x) {
      return net.convolve(x, 2 * channels, {.group = each});
    });
  }
}

BOOST_AUTO_TEST_CASE(pooling_takes_any_window) {
  const std::vector<window> windows{{.strides = {2, 2}},
                                    {},
                                    {.strides = {2, 2}, .pads = {0, 0, 0, 0}},
                                    {.shape = {2, 3}, .strides = {3, 2}, .pads = {0, 1, 1, 0}}};
  const std::vector<std::pair<std::string, number>> kinds{
      {"MaxPool", 0}, {"AveragePool", 0}, {"AveragePool", 1}};
  for (const auto& how : windows)
    for (const auto& kind : kinds)
      for (const number rounds_up : {0, 1})
        check_on(3, [&](test_graph& net, auto x) {
          return net.apply(kind.first, {x},
                           {{"kernel_shape", how.shape},
                            {"strides", how.strides},
                            {"pads", how.pads},
                            {"ceil_mode", rounds_up},
                            {"count_include_pad", kind.second}});
        });
  check_on(11, [](test_graph& net, auto x) { return net.apply("GlobalAveragePool", {x}); });
}

BOOST_AUTO_TEST_CASE(every_activation_matches_its_definition) {
  const std::vector<std::pair<std::string, attribute_map>> activations{
      {"LeakyRelu", {{"alpha", 0.1F}}},
      {"Elu", {{"alpha", 0.7F}}},
      {"Clip", {{"min", 0.0F}, {"max", 0.6F}}},
      {"Clip", {{"min", 0.2F}, {"max", std::numeric_limits<float>::max()}}},
      {"HardSigmoid", {{"alpha", 0.7F}, {"beta", 0.4F}}},
      {"Gelu", {{"approximate", number{0}}}},
      {"Gelu", {{"approximate", number{1}}}},
      {"Dropout", {{"ratio", 0.0F}}},
      {"Sigmoid", {}},
      {"Erf", {}},
      {"Exp", {}},
      {"Softmax", {}}};
  for (const auto& one : activations)
    check_on(3, [&](test_graph& net, auto x) { return net.apply(one.first, {x}, one.second); });
  check_on(3, [](test_graph& net, auto x) { return net.apply("Sqrt", {net.apply("Exp", {x})}); });
  // Four times the input reaches both of the corners, at -3 and 3.
  check_on(3, [](test_graph& net, auto x) {
    const auto twice = net.apply("Add", {x, x});
    return net.apply("HardSwish", {net.apply("Add", {twice, twice})});
  });
}

BOOST_AUTO_TEST_CASE(batch_normalisation_trains_with_any_of_its_parameters_frozen) {
  for (const auto& frozen : std::vector<tensor_list>{{}, {0, 1}, {2, 3}, {1, 2, 3}, {0, 1, 2, 3}})
    check_on(11, [&](test_graph& net, auto x) {
      const auto y = net.normalise(x);
      net.freeze(frozen);
      return y;
    });
}

BOOST_AUTO_TEST_CASE(batch_normalisation_takes_inputs_of_any_rank) {
  for (const auto& dimensions : std::vector<dimension_list>{{90}, {9, 10}, {3, 5, 2, 3}})
    check_on(3, [&](test_graph& net, auto x) {
      net.apply("Sigmoid", {net.normalise(net.reshape(x, dimensions))});
      return no_image;
    });
}

BOOST_AUTO_TEST_CASE(batch_normalisation_is_right_whatever_follows_it) {
  for (const float low : {0.0F, -0.5F, 0.25F})
    check_on(11, [&](test_graph& net, auto x) {
      const auto y = net.apply("Clip", {net.normalise(x)}, {{"min", low}, {"max", 1.0F}});
      return net.apply("Relu", {y});
    });
  check_on(8, [](test_graph& net, auto x) {
    const auto y = net.normalise(x);
    return net.apply("Mul", {net.apply("Relu", {y}), y});
  });
}

BOOST_AUTO_TEST_CASE(batch_normalisation_reads_nested_concatenations) {
  const window point{.shape = {1, 1}, .pads = {0, 0, 0, 0}};
  for (const bool needed_whole : {false, true})
    check_on(16, [&](test_graph& net, auto x) {
      const auto two = net.join({x, net.convolve(net.normalise(x), 16, point)});
      const auto grown = net.convolve(net.apply("Relu", {net.normalise(two)}), 16, point);
      const auto all = net.join({two, grown, x});
      const auto y = net.apply("Relu", {net.normalise(all)});
      return needed_whole ? net.apply("Add", {y, all}) : y;
    });
}

BOOST_AUTO_TEST_CASE(layer_normalisation_and_products_work_along_the_last_axis) {
  for (const std::size_t count : {1, 2})
    check_on(11, [&](test_graph& net, auto x) {
      auto y = net.apply("Transpose", {x}, {{"perm", integer_list{0, 2, 3, 1}}});
      y = net.apply("LayerNormalization", {y}, {{"epsilon", 1e-3F}},
                    std::vector(count, dimension_list{11}));
      y = net.apply("Gemm", {net.dense(y, 7)}, {{"transB", number{0}}}, {{7, 8}});
      return net.apply("Transpose", {y}, {{"perm", integer_list{0, 3, 1, 2}}});
    });
}

BOOST_AUTO_TEST_CASE(arithmetic_broadcasts_either_tensor) {
  for (const auto* type : {"Add", "Sub", "Mul", "Div"})
    for (const auto& axes : std::vector<integer_list>{{}, {2, 3}, {1, 3}, {2}})
      for (const bool small_first : {false, true})
        check_on(3, [&](test_graph& net, auto x) {
          const auto large = net.apply("Sigmoid", {x});
          auto small = net.apply("Sigmoid", {net.convolve(0, 3)});
          if (!axes.empty()) small = net.apply("ReduceMean", {small}, {{"axes", axes}});
          net.apply(type, small_first ? tensor_list{small, large} : tensor_list{large, small});
          return no_image;
        });
}

BOOST_AUTO_TEST_CASE(arithmetic_broadcasts_a_parameter_on_either_side) {
  for (const std::string type : {"Add", "Sub", "Mul", "Div"})
    for (const auto& dimensions : std::vector<dimension_list>{{}, {6}, {3, 1, 1}, {1, 3, 5, 6}})
      for (const number first : {0, 1})
        check_on(3, [&](test_graph& net, auto x) {
          net.apply(type, {net.apply("Sigmoid", {x})}, {{"parameter_first", first}}, {dimensions});
          // A fresh parameter may be too near zero to divide by.
          if (type == "Div" && first == 0) net.freeze({0});
          return no_image;
        });
}

BOOST_AUTO_TEST_CASE(concatenation_joins_any_axis_and_any_number_of_channels) {
  for (const std::size_t channels : {3, 16})
    for (const number axis : {1, 2, 3})
      check_on(channels, [&](test_graph& net, auto x) {
        return net.join({x, net.apply("Tanh", {x}), axis == 1 && channels == 3 ? 0 : x}, axis);
      });
}

BOOST_AUTO_TEST_CASE(slices_pads_and_transposes_move_values_and_gradients) {
  for (const std::size_t channels : {3, 8}) {
    for (const number axis : {1, 2, 3})
      check_on(channels, [&](test_graph& net, auto x) {
        return net.apply("Slice", {x}, {{"axis", axis}, {"start", number{1}}, {"end", number{3}}});
      });
    check_on(channels, [](test_graph& net, auto x) {
      return net.apply("Pad", {x}, {{"pads", integer_list{1, 0, 2, 0, 1, 1}}});
    });
    for (const auto& order : std::vector<integer_list>{{0, 2, 3, 1}, {0, 1, 3, 2}, {0, 3, 2, 1}})
      check_on(channels, [&](test_graph& net, auto x) {
        return net.apply("Relu", {net.apply("Transpose", {x}, {{"perm", order}})});
      });
  }
}

BOOST_AUTO_TEST_CASE(a_tensor_with_many_readers_gets_the_sum_of_their_gradients) {
  for (const std::size_t channels : {3, 8})
    check_on(channels, [&](test_graph& net, auto x) {
      const auto square = net.apply("Mul", {x, x});
      const auto sum = net.apply("Add", {net.apply("Relu", {x}), net.convolve(x, channels)});
      const auto again = net.apply("Add", {net.apply("Tanh", {sum}), sum});
      return net.apply("Sub", {net.apply("Add", {again, x}), net.apply("Softmax", {square})});
    });
}

BOOST_AUTO_TEST_CASE(a_branch_that_leads_nowhere_has_gradients_of_zero) {
  check_on(3, [](test_graph& net, auto x) {
    net.convolve(x, 4);
    return net.apply("Tanh", {x});
  });
}

BOOST_AUTO_TEST_CASE(gradients_pass_through_frozen_layers) {
  for (const auto& frozen : std::vector<tensor_list>{{0}, {1}, {0, 1}})
    for (const std::size_t channels : {3, 8})
      check_on(channels, [&](test_graph& net, auto x) {
        const auto y = net.convolve(x, 4);
        net.freeze(frozen);
        const auto z = net.dense(net.apply("Tanh", {y}), 3);
        net.freeze(frozen);
        return z;
      });
}

BOOST_AUTO_TEST_CASE(a_frozen_trunk_keeps_no_activations) {
  const auto memory = [](std::vector<std::string> frozen) {
    return learner_memory(load_model({.name = "mlp",
                                      .input = {8, 1, 1},
                                      .classes = 2,
                                      .hidden = dimension_list(8, 64),
                                      .freeze = std::move(frozen)},
                                     0)
                              .model,
                          4096);
  };
  BOOST_TEST(
      3 * memory({"dense1", "dense2", "dense3", "dense4", "dense5", "dense6", "dense7", "dense8"}) <
      memory({}));
}

BOOST_AUTO_TEST_CASE(lstms_match_their_definition_with_and_without_a_bias) {
  for (const std::size_t steps : {1, 4}) {
    test_graph net({steps, 3});
    const auto y = net.apply("LSTM", {net.dense(0, 5)}, {{"hidden_size", number{9}}},
                             {{1, 36, 5}, {1, 36, 9}, {1, 72}});
    net.apply("LSTM", {y}, {{"hidden_size", number{2}}}, {{1, 8, 9}, {1, 8, 2}});
    net.check();
  }
}

BOOST_AUTO_TEST_CASE(a_language_model_matches_its_definition) {
  check_against_reference({builtin_model({"char-lstm", {5, 1, 1}, 7, {9, 8}}), 3}, 30);
}

}  // namespace
}  // namespace covey::testing
