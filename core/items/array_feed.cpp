#include "core/items/array_feed.hpp"

#include <algorithm>
#include <array>

#include "core/data/input_layout.hpp"
#include "core/data/readers/array_samples.hpp"
#include "core/error.hpp"
#include "core/formats/conversion.hpp"

namespace covey {
namespace {

tensor_shape after_first(const tensor_shape& shape) {
  return {shape.begin() + (shape.empty() ? 0 : 1), shape.end()};
}

tensor_shape after_length(std::int64_t length, tensor_shape shape) {
  shape.insert(shape.begin(), length);
  return shape;
}

bool allows(const tensor_shape& wanted, const tensor_shape& shape) {
  return fits({.shape = shape}, {.shape = wanted});
}

tensor_shape without_ones(tensor_shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

data_options options_for(const tensor_spec& input, const preprocessing& preparation) {
  if (input.any_rank) return {.preparation = preparation};
  std::vector<std::size_t> axes;
  for (const auto length : after_first(input.shape))
    axes.push_back(std::max<std::int64_t>(length, 0));
  const auto layout = layout_of_input(axes, preparation.entries());
  return {.preparation = preparation, .shape = layout.shape, .channels_last = layout.channels_last};
}

array_feed::array_feed(stored_array array, tensor_spec input, const preprocessing& preparation)
    : array_(std::move(array)), input_(std::move(input)) {
  if (input_.any_rank) input_.shape.assign(array_.shape.size(), free_axis);
  input_.any_rank = false;
  if (element_count(array_.shape) == 0 && array_.shape[0] != 1) {
    if (array_.shape != input_.shape)
      throw input_error("{}: there are no items in it", description());
    item_shape_ = array_.shape;
    return;
  }
  const bool takes_floats =
      input_.type == element_type::float32 && array_.type != element_type::encoded;
  const bool is_convertible =
      can_convert(array_.type, input_.type) &&
      (input_.type != element_type::encoded || input_.kind == value_kind::text);
  const bool as_it_is = is_convertible && cut(array_.shape);
  if (!as_it_is && !(takes_floats && rearrange(preparation))) {
    throw input_error("{}: it holds {}, but the model's input \"{}\" is {}", array_.origin,
                      describe(array_.type, array_.shape), input_.name, describe(input_));
  }
  if (!takes_floats && preparation.normalises()) {
    throw input_error("a mean or deviation cannot apply to the model's input \"{}\", which is {}",
                      input_.name, describe(input_));
  }
  if (as_it_is && takes_floats &&
      (array_.type == element_type::uint8 || preparation.normalises())) {
    const auto rows = after_length(static_cast<std::int64_t>(rows_), row_shape_);
    prepare(rows,
            options_for({.shape = has_batch_axis_ ? input_.shape : after_length(1, input_.shape)},
                        preparation));
  }
  has_unscaled_pixels_ = takes_floats && preparation.height > 0 &&
                         array_.type != element_type::uint8 &&
                         name_of(array_.type).find("int") != std::string_view::npos;
  if (has_unscaled_pixels_)
    warnings_.push_back(description() +
                        " is not scaled to 0..1; pixels from 0 to 255 must be uint8");
}

array_feed::array_feed(std::shared_ptr<const dataset> samples, tensor_spec input,
                       bool channels_last)
    : array_{.origin = samples->origin(), .shape = {static_cast<std::int64_t>(samples->size())}},
      input_(std::move(input)),
      last_channels_(channels_last ? samples->shape().channels : 0),
      warnings_(samples->warnings()),
      table_(samples->table()) {
  const bool takes_them = samples->task() == task_kind::next_token
                              ? input_.type != element_type::encoded
                              : can_convert(element_type::float32, input_.type);
  if (!takes_them || (input_.shape.empty() && !input_.any_rank)) {
    throw input_error("{}: it gives rows of float32, but the model's input \"{}\" is {}",
                      array_.origin, input_.name, describe(input_));
  }
  if (input_.any_rank)
    input_.shape.assign(samples->shape().size() == samples->shape().channels ? 2 : 4, free_axis);
  cut_samples(samples->size(), samples->shape());
  prepared_ = [samples = std::move(samples)](std::size_t index, std::span<float> out) {
    samples->read(index, out);
  };
}

/// The first axis counts rows of the model's batch. Axes of one may be missing or extra.
bool array_feed::cut_rows(const tensor_shape& shape) {
  if (shape.empty() || input_.shape.empty() || input_.shape[0] == 0) return false;
  const auto row = after_first(shape);
  const auto wanted = after_first(input_.shape);
  if (!allows(wanted, row) && without_ones(wanted) != without_ones(row)) return false;
  rows_ = static_cast<std::uint64_t>(shape[0]);
  row_shape_ = row;
  item_shape_ = allows(wanted, row) ? shape : input_.shape;
  item_shape_[0] = std::max<std::int64_t>(input_.shape[0], 1);
  batch_ = static_cast<std::uint64_t>(item_shape_[0]);
  return true;
}

bool array_feed::cut(const tensor_shape& shape) {
  if (cut_rows(shape)) return true;
  if (!shape.empty() && allows(input_.shape, after_first(shape))) {
    has_batch_axis_ = false;
    rows_ = static_cast<std::uint64_t>(shape[0]);
    row_shape_ = item_shape_ = after_first(shape);
    return true;
  }
  if (shape.empty() && input_.shape.empty()) return true;
  return cut_rows(after_length(1, shape));  // The file has no batch axis.
}

/// The samples fill the input's free axes.
void array_feed::cut_samples(std::uint64_t count, sample_shape shape) {
  std::array axes{shape.channels, shape.height, shape.width};
  if (last_channels_ > 0) std::ranges::rotate(axes, axes.begin() + 1);
  rows_ = count;
  item_shape_ = input_.shape;
  item_shape_[0] = std::max<std::int64_t>(item_shape_[0], 1);
  batch_ = static_cast<std::uint64_t>(item_shape_[0]);
  for (std::size_t axis = 1; axis < item_shape_.size(); ++axis) {
    if (item_shape_[axis] == free_axis)
      item_shape_[axis] = axis > 3 ? 1 : static_cast<std::int64_t>(axes[axis - 1]);
  }
}

/// Takes the array as having the shape `rows`, and returns the shape of a prepared sample.
sample_shape array_feed::prepare(tensor_shape rows, const data_options& options) {
  auto array = array_;
  array.shape = std::move(rows);
  const auto samples = std::make_shared<const stored_data>(samples_of(array));
  const auto view = view_of(*samples, options);
  prepared_ = [samples, view](std::size_t index, std::span<float> out) {
    view.read(index, out);
    view.normalise(out);
  };
  last_channels_ = options.channels_last ? view.model_shape.channels : 0;
  warnings_ = view.warnings;
  return view.model_shape;
}

/// For an array that fits only once its channels are moved, or it is flattened or resized.
bool array_feed::rearrange(const preprocessing& preparation) {
  if (array_.shape.size() < 2 || input_.shape.size() < 2 || input_.shape[0] == 0) return false;
  std::vector<tensor_shape> shapes{array_.shape};
  // Two axes are rows of samples, which must not be resized as if they were one picture.
  if (array_.shape.size() > 2) shapes.push_back(after_length(1, array_.shape));
  if (array_.shape.size() == 3 && array_.shape.back() == 3)
    std::swap(shapes[0], shapes[1]);  // One picture.
  return std::ranges::any_of(shapes, [&](const tensor_shape& rows) {
    try {
      cut_samples(rows[0], prepare(rows, options_for(input_, preparation)));
      return true;
    } catch (const input_error&) {
      return false;
    }
  });
}

std::uint32_t array_feed::rows_in(std::uint64_t item) const {
  return static_cast<std::uint32_t>(std::min(batch_, rows_ - item * batch_));
}

tensor_value array_feed::item(std::uint64_t number) const {
  if (prepared_) return prepared_item(number);
  const auto row_elements = element_count(item_shape_) / batch_;
  const auto row_bytes = row_elements * array_.width();
  std::vector<std::byte> bytes(batch_ * row_bytes);
  const auto real = rows_in(number) * row_bytes;
  array_.read(number * batch_ * row_elements, std::span(bytes).first(real));
  for (auto at = real; at < bytes.size(); ++at) bytes[at] = bytes[at - row_bytes];
  if (array_.type == element_type::encoded) return text_in(array_, item_shape_, bytes);
  return converted(owning(array_.type, item_shape_, std::move(bytes)), input_.type, array_.origin);
}

tensor_value array_feed::prepared_item(std::uint64_t number) const {
  std::vector<float> values(element_count(item_shape_));
  const auto width = values.size() / batch_;
  for (std::uint64_t row = 0; row < batch_; ++row) {
    const auto sample = std::span(values).subspan(row * width, width);
    prepared_(std::min(number * batch_ + row, rows_ - 1), sample);
    if (last_channels_ > 1) transpose(sample, last_channels_);
  }
  return converted(owning(element_type::float32, item_shape_, std::move(values)), input_.type,
                   array_.origin);
}

std::string array_feed::description() const {
  return fmt::format("{} ({})", array_.origin, describe(array_.type, array_.shape));
}

}  // namespace covey
