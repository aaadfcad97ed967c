#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/graph/graph.hpp"

namespace covey {

namespace import {
struct constant;
struct view;
struct node_context;
class pattern_matcher;
using value = std::variant<constant, view>;
}  // namespace import

namespace engine {
struct kernel;
struct kernel_context;
struct value_range;
}  // namespace engine

using name_list = std::vector<std::string>;

/// One operation, as `operator_definition::shape` sees it. Its checks throw `input_error`.
struct shape_context {
  const graph& model;
  const operation& op;

  const dimension_list& input(std::size_t slot = 0) const {
    return model.dimensions(op.inputs[slot]);
  }
  const dimension_list& operand(std::size_t slot) const {
    return model.parameters[op.parameters[slot]].dimensions;
  }
  std::size_t number(const std::string& key) const { return op.integer(key); }

  /// An attribute of `count` numbers, each at least `least`.
  dimension_list list(const std::string& key, std::size_t count, std::int64_t least) const;
  void require_rank(std::size_t rank) const;
  /// An optional parameter that is absent passes.
  void require_operand(std::size_t slot, const dimension_list& expected) const;
  /// The output of a window that moves by the attributes `kernel_shape`, `strides` and `pads`.
  dimension_list window_output(std::size_t channels, const dimension_list& dilations,
                               bool round_up) const;
};

/// The ONNX graph that is being exported, as `operator_definition::write` sees it.
class graph_writer {
public:
  virtual ~graph_writer() = default;

  /// These add a node or a constant, and return the name of its value.
  virtual std::string node(const std::string& type, const name_list& inputs,
                           const attribute_map& attributes = {}) = 0;
  virtual std::string integers(const integer_list& values) = 0;
  virtual std::string scalar(float value) = 0;

  virtual std::int64_t opset() const = 0;
  /// Of the operation's output, for one sample.
  virtual const dimension_list& dimensions(const operation& op) const = 0;
};

/// How a parameter starts: uniformly within `limit` of zero, or as `fill` if `limit` is 0.
struct initial_values {
  double limit = 0;
  float fill = 0;
};

/// Values for `initialise`. Glorot-uniform weights, or a scale of ones, have biases of zero.
initial_values glorot_weights(const operation& op, std::size_t slot, const dimension_list& size);
initial_values unit_scale(const operation& op, std::size_t slot, const dimension_list& size);

enum class feature_axis : std::uint8_t { none, first, last };

/// All that covey knows about one ONNX operator. The definitions are in core/operators. One that
/// the importer rewrites into others, such as Neg, needs only `type` and `translate`.
struct operator_definition {
  std::string_view type;

  /// Adds the operations for a node that depends on the model's input, and returns its first
  /// output. Null adds one that works on each entry, and has the `float_attributes`.
  import::value (*translate)(const import::node_context&) = nullptr;
  std::map<std::string, float> float_attributes;  ///< With their defaults.
  /// The output's dimensions. Throws `input_error` unless the inputs, parameters and attributes
  /// agree, so `compile` may rely on them. A Reshape's are given instead.
  dimension_list (*shape)(const shape_context&) = [](const auto& at) { return at.input(); };
  engine::kernel (*compile)(const engine::kernel_context&) = nullptr;
  /// Exports an operation, given the names of its inputs and then of its parameters, and returns
  /// the name of its output. Null writes one node with the operation's type and attributes.
  std::string (*write)(graph_writer&, const operation&, const name_list& inputs) = nullptr;

  // For the importer.

  /// `translate` also takes nodes that read only constants. Otherwise import/folding.cpp does.
  bool takes_constants = false;
  /// The output depends on the values of this many inputs, and only on the shape or type of others.
  std::size_t value_inputs = SIZE_MAX;
  /// Rewrites an operation as this operator, if it ends a pattern that exporters write in its
  /// place.
  void (*recognise)(const import::pattern_matcher&, operation&) = nullptr;
  /// The oldest version of the protocol in which every node can import it.
  std::uint32_t protocol = 1;

  // For an operator with parameters.

  layer_kind kind = layer_kind::normalisation;
  /// Of the parameter at `slot`.
  initial_values (*initialise)(const operation&, std::size_t slot, const dimension_list&) =
      [](const auto&, auto, const auto&) { return initial_values{}; };
  /// The output's axis to which an optional second parameter adds a bias.
  feature_axis bias_axis = feature_axis::none;
  /// The axis of the first parameter that counts the outputs, if a new head may change their
  /// number.
  std::optional<std::size_t> (*head_axis)(const operation&) = [](const auto&) {
    return std::optional<std::size_t>();
  };
  /// Its input holds integers, which select rows of its first parameter.
  bool reads_tokens = false;

  // For the export.

  std::int64_t opset = 13;  ///< The oldest, from 13 on, that has what `write` needs.
  bool any_length = false;  ///< It works on a text of any length.

  // For `engine::fuse`.

  /// Set if all that it does is to clamp values to a range.
  engine::value_range (*clamp_range)(const operation&) = nullptr;
  /// All that it does is to join its inputs along the attribute `axis`.
  bool joins_inputs = false;
  /// Its kernel applies `kernel_context::limits`, and takes its input as parts to join by channel.
  bool fuses_neighbours = false;
};

std::span<const operator_definition> all_operators();

/// Null for an unknown type.
const operator_definition* find_operator(std::string_view type);

/// Throws `input_error` for an unknown type.
const operator_definition& definition_of(const operation& op);

}  // namespace covey
