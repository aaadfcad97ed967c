#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "core/graph/import/document.hpp"
#include "core/graph/model.hpp"
#include "core/graph/operator.hpp"

namespace covey::import {

using axis_list = std::vector<std::size_t>;
using index_list = std::vector<std::size_t>;

/// A value of the file that depends on its input. The graph's tensor holds its entries with the
/// axes in `order`, the batch first. So Transpose and Reshape only change the view, and cost an
/// operation only if a reader needs another order.
struct view {
  std::size_t tensor = 0;
  integer_list shape;  ///< The file's. One length is a multiple of `symbolic_batch`.
  axis_list order;

  std::size_t batch_axis() const { return order.front(); }
  /// Above 1 where the file has merged the batch with another axis, as in `view(-1, width)`.
  std::int64_t rows() const { return shape[batch_axis()] / symbolic_batch; }
  /// The dimensions of a tensor that holds exactly this view.
  dimension_list dimensions() const;
  /// That tensor's number for one of the file's axes. Throws `input_error` for the batch axis.
  std::int64_t position(std::size_t axis) const;
  /// The batch, then the other axes as the file orders them.
  axis_list natural_order() const;
};

/// The same entries in another shape, where the view is in natural order.
view natural_view(std::size_t tensor, integer_list shape);

/// The state of one file's translation into a graph.
class translation {
public:
  explicit translation(const document& source) : file(source) {}

  const document& file;
  draft made;
  model_origin origin;
  std::map<std::string, value> values;
  bool reads_tokens = false;
  /// Trained parameters that the file computes, and that it may have meant as one.
  std::vector<std::string> computed, untied;

  /// Appends an operation, and returns its output.
  std::size_t emit(operation op, dimension_list dimensions = {});
  /// The operation that computes a tensor; null for the input.
  const operation* producer(std::size_t tensor) const;
  bool follows_training(std::size_t tensor) const { return after_training_.contains(tensor); }

  /// The same value, in a tensor that has exactly the dimensions of the result.
  view arrange(const view& given, const axis_list& order);
  std::size_t reshape(std::size_t tensor, const dimension_list& dimensions);

  /// Throws `input_error` for weights that another node trains already.
  std::size_t add_operand(const constant& given, const std::string& name, dimension_list dimensions,
                          storage kept);

private:
  std::set<std::size_t> after_training_;
  std::set<std::string> names_;
  std::map<std::pair<std::size_t, dimension_list>, std::size_t> reshaped_;
  std::map<std::pair<std::size_t, integer_list>, std::size_t> transposed_;
};

/// One node, as its rule sees it. A method throws `input_error` if the node lacks what it asks for.
struct node_context {
  translation& state;
  const node& op;

  bool has(std::size_t slot) const { return slot < op.inputs.size() && !op.inputs[slot].empty(); }
  const value& input(std::size_t slot) const;
  bool is_constant(std::size_t slot) const { return std::holds_alternative<constant>(input(slot)); }
  const constant& constant_at(std::size_t slot) const;
  const view& computed(std::size_t slot = 0) const;
  const integer_list& shape(std::size_t slot = 0) const;
  /// What older opsets give as the attribute `key`, and newer ones as the input at `slot`.
  std::optional<integer_list> integers(const std::string& key, std::size_t slot) const;
  float real(const std::string& key, std::size_t slot, float otherwise) const;

  /// Appends an operation that has the node's name.
  std::size_t emit(const std::string& type, index_list inputs, attribute_map attributes = {},
                   index_list parameters = {}) const;
  /// Sets one of the node's outputs. The rule returns the first one instead.
  void set_output(std::size_t slot, value result) const;
};

using rule = value (*)(const node_context&);

/// The rule for a node that reads only constants, or null.
rule folding_rule(std::string_view type);

/// To ONNX's type of that number.
constant cast(const constant& given, std::int64_t type);

}  // namespace covey::import
