#pragma once

#include "core/graph/import/translation.hpp"

/// What the operators' `translate` functions share. All throw `input_error` for a node that does
/// not fit.
namespace covey::import {

/// Adds an operation that reads the view's tensor, and returns the same view of its output.
view apply_unary(const node_context& at, view given, const std::string& type,
                 attribute_map attributes = {}, index_list parameters = {});
/// Add, Sub, Mul or Div, of which at least one side is a view.
view apply_binary(const node_context& at, const std::string& type, const value& left,
                  const value& right);

/// These make a parameter of the node's input at `slot`, and return its index.
std::size_t add_weights(const node_context& at, std::size_t slot);
std::size_t add_vector(const node_context& at, std::size_t slot, storage kept = storage::trained);
bool has_bias(const node_context& at, std::size_t slot);
/// The parameter `first`, and then the bias at `slot` if the node has one.
index_list with_bias(const node_context& at, std::size_t first, std::size_t slot);

/// These put a view's axes in the file's order, and check where its batch is.
view batch_first(const node_context& at);
view last_axis_last(const node_context& at, const view& given);

/// The input of a convolution or a pooling. A window over one axis is treated as one over two, of
/// which the first has the length 1.
class window_input {
public:
  explicit window_input(const node_context& at);

  integer_list size() const { return {input_.shape[2], input_.shape[3]}; }
  /// An attribute with a positive number for each axis, by default 1.
  integer_list pair(const std::string& key) const;
  /// The attributes `kernel_shape`, `strides` and `pads`.
  attribute_map geometry(const integer_list& window) const;
  view apply(const std::string& type, attribute_map attributes, index_list parameters = {}) const;

private:
  const node_context& at_;
  view input_;
};

std::int64_t product_before(const integer_list& shape, std::size_t axis);
/// The batch size of the example that the model was exported with.
std::int64_t example_batch(const node_context& at);
/// An index that counts from the end if it is negative, kept between `least` and `length + least`.
std::int64_t clamped(std::int64_t index, std::int64_t length, std::int64_t least = 0);
/// The shape with `lengths` in place of one axis.
integer_list with_axes(integer_list shape, std::size_t replaced, const integer_list& lengths);

/// The node's first input in a shape that may hold a -1, or the example's batch size.
value with_shape(const node_context& at, const integer_list& shape);
/// The same entries in another shape, which must keep the samples apart.
view reshaped(translation& state, const view& given, const integer_list& shape);
/// The entries from `start` up to `end` along an axis.
view sliced(const node_context& at, const view& given, std::size_t axis, std::int64_t start,
            std::int64_t end);
/// The entries at `indices` along an axis, which becomes the axes `lengths`.
constant take(const constant& given, std::size_t axis, const integer_list& indices,
              const integer_list& lengths);

}  // namespace covey::import
