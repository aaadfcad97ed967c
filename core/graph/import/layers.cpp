// The parameters and the inputs of layers.

#include <algorithm>

#include "core/graph/import/rule_helpers.hpp"

namespace covey::import {
namespace {

/// Exporters fill in zeros or ones for a bias or a scale that the module does not have.
bool is_filler(const constant& given) { return !given.learned && given.is_uniform(); }

}  // namespace

std::size_t add_weights(const node_context& at, std::size_t slot) {
  const auto& given = at.constant_at(slot);
  return at.state.add_operand(given, at.op.inputs[slot], {given.shape.begin(), given.shape.end()},
                              storage::trained);
}

std::size_t add_vector(const node_context& at, std::size_t slot, storage kept) {
  const auto& given = at.constant_at(slot);
  return at.state.add_operand(
      given, at.op.inputs[slot], {given.size()},
      kept == storage::trained && is_filler(given) ? storage::constant : kept);
}

bool has_bias(const node_context& at, std::size_t slot) {
  return at.has(slot) && !(is_filler(at.constant_at(slot)) && at.constant_at(slot).is_zero());
}

index_list with_bias(const node_context& at, std::size_t first, std::size_t slot) {
  return has_bias(at, slot) ? index_list{first, add_vector(at, slot)} : index_list{first};
}

view batch_first(const node_context& at) {
  const auto& given = at.computed();
  if (given.batch_axis() != 0 || given.rows() != 1)
    throw input_error("its input's first axis is not the batch alone");
  return at.state.arrange(given, given.natural_order());
}

view last_axis_last(const node_context& at, const view& given) {
  given.position(given.shape.size() - 1);
  return at.state.arrange(given, given.natural_order());
}

window_input::window_input(const node_context& at) : at_(at), input_(batch_first(at)) {
  if (input_.shape.size() != 3 && input_.shape.size() != 4)
    throw input_error("only windows over one or two axes are supported");
  if (input_.shape.size() == 3) input_.shape.insert(input_.shape.begin() + 2, 1);
}

integer_list window_input::pair(const std::string& key) const {
  auto values = at_.op.get(key, integer_list{1, 1});
  if (values.size() == 1) values.insert(values.begin(), 1);
  const auto valid = [](std::int64_t length) { return length > 0 && length < symbolic_batch; };
  if (values.size() != 2 || !std::ranges::all_of(values, valid))
    throw input_error("its {} are not two positive numbers", key);
  return values;
}

attribute_map window_input::geometry(const integer_list& window) const {
  const auto strides = pair("strides");
  const auto mode = at_.op.get<std::string>("auto_pad", "NOTSET");
  auto pads = at_.op.get("pads", integer_list(4));
  if (pads.size() == 2) pads = {0, pads[0], 0, pads[1]};
  if (mode.starts_with("SAME"))
    for (const std::size_t axis : {0, 1}) {
      const auto reach = (window[axis] - 1) * pair("dilations")[axis] + 1;
      const auto total = std::max<std::int64_t>(reach - 1 - (size()[axis] - 1) % strides[axis], 0);
      pads.at(axis) = mode == "SAME_UPPER" ? total / 2 : total - total / 2;
      pads.at(axis + 2) = total - pads[axis];
    }
  return {{"kernel_shape", window}, {"strides", strides}, {"pads", pads}};
}

view window_input::apply(const std::string& type, attribute_map attributes,
                         index_list parameters) const {
  const dimension_list dimensions(input_.shape.begin() + 1, input_.shape.end());
  const auto output = at_.emit(type, {at_.state.reshape(input_.tensor, dimensions)},
                               std::move(attributes), std::move(parameters));
  const auto& made = at_.state.made.model.tensors[output].dimensions;
  integer_list shape{symbolic_batch};
  shape.insert(shape.end(), made.begin(), made.end());
  if (at_.shape().size() == 3) shape.erase(shape.begin() + 2);
  return natural_view(output, shape);
}

}  // namespace covey::import
