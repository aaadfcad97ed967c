#include "core/formats/array_feed.hpp"

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/formats/conversion.hpp"

namespace covey {
namespace {

tensor_shape after_first(const tensor_shape& shape) { return {shape.begin() + 1, shape.end()}; }

bool allows(const tensor_shape& wanted, const tensor_shape& shape) {
  return fits({.shape = shape}, {.shape = wanted});
}

tensor_shape without_ones(tensor_shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace

array_feed::array_feed(stored_array array, tensor_spec input, preprocessing preparation)
    : array_(std::move(array)), input_(std::move(input)), preparation_(std::move(preparation)) {
  if (element_count(array_.shape) == 0 && array_.shape[0] != 1) {
    throw input_error("{}: there are no items in it", description());
  }
  if (!can_convert(array_.type, input_.type) || !(cut_pictures() || cut(array_.shape))) {
    throw input_error("{}: it holds {}, but the model's input \"{}\" is {}", array_.origin,
                      describe(array_.type, array_.shape), input_.name,
                      describe(input_.type, input_.shape));
  }
  if (!preparation_.normalises()) return;
  if (input_.type != element_type::float32) {
    throw input_error("a mean or deviation cannot apply to the model's input \"{}\", which is {}",
                      input_.name, describe(input_.type, input_.shape));
  }
  if (item_shape_.size() > 1) {
    const auto layout = item_shape_.size() == 4 ? picture_layout_of(item_shape_) : std::nullopt;
    const std::size_t axis = layout && layout->channels_last && layout->channels > 1 ? 3 : 1;
    channels_ = static_cast<std::size_t>(item_shape_[axis]);
    channel_run_ = element_count(std::span(item_shape_).subspan(axis + 1));
  }
  check_normalisation(preparation_, channels_);
}

/// The first axis counts rows of the model's batch. Axes of one may be missing or extra.
bool array_feed::cut_rows(const tensor_shape& shape) {
  if (shape.empty() || input_.shape.empty() || input_.shape[0] == 0) return false;
  const auto row = after_first(shape);
  const auto wanted = after_first(input_.shape);
  if (!allows(wanted, row) && without_ones(wanted) != without_ones(row)) return false;
  rows_ = static_cast<std::uint64_t>(shape[0]);
  item_shape_ = allows(wanted, row) ? shape : input_.shape;
  item_shape_[0] = std::max<std::int64_t>(input_.shape[0], 1);
  batch_ = static_cast<std::uint64_t>(item_shape_[0]);
  return true;
}

bool array_feed::cut(const tensor_shape& shape) {
  if (cut_rows(shape)) return true;
  if (!shape.empty() && allows(input_.shape, after_first(shape))) {  // The model has no batch axis.
    rows_ = static_cast<std::uint64_t>(shape[0]);
    item_shape_ = after_first(shape);
    return true;
  }
  if (shape.empty() && input_.shape.empty()) return true;
  auto one_row = shape;  // The file has no batch axis.
  one_row.insert(one_row.begin(), 1);
  return cut_rows(one_row);
}

/// Pictures of bytes are scaled, and their channels moved, as they are for training.
bool array_feed::cut_pictures() {
  if (array_.type != element_type::uint8 || input_.type != element_type::float32 ||
      input_.shape.size() != 4) {
    return false;
  }
  const auto wanted = picture_layout_of(input_.shape);
  if (!wanted) return false;
  pixels_ = wanted;
  if (cut(array_.shape)) return true;

  auto moved = array_.shape;
  if (moved.size() < 3) return false;
  const auto axes = std::span(moved).last(3);
  std::ranges::rotate(axes, axes.begin() + (wanted->channels_last ? 1 : 2));
  moves_channels_ = true;
  return cut(moved);
}

std::uint32_t array_feed::rows_in(std::uint64_t item) const {
  return static_cast<std::uint32_t>(std::min(batch_, rows_ - item * batch_));
}

tensor_value array_feed::item(std::uint64_t number) const {
  const auto row_elements = element_count(item_shape_) / batch_;
  const auto row_bytes = row_elements * size_of(array_.type);
  std::vector<std::byte> bytes(batch_ * row_bytes);
  const auto real = rows_in(number) * row_bytes;
  array_.read(number * batch_ * row_elements, std::span(bytes).first(real));
  for (auto at = real; at < bytes.size(); ++at) bytes[at] = bytes[at - row_bytes];

  const auto stored = owning(array_.type, item_shape_, std::move(bytes));
  return normalised(pixels_ ? as_pixels(stored, *pixels_)
                            : converted(stored, input_.type, array_.origin));
}

tensor_value array_feed::as_pixels(const tensor_value& bytes, const picture_layout& wanted) const {
  const auto pixels = bytes.as<std::uint8_t>();
  const auto size = element_count(after_first(item_shape_));
  // Moving the channels transposes each picture, as a matrix of this many columns.
  const auto columns = !moves_channels_       ? size
                       : wanted.channels_last ? wanted.channels
                                              : size / wanted.channels;
  const auto rows = size / std::max<std::size_t>(columns, 1);
  std::vector<float> values(pixels.size());
  for (std::size_t start = 0; start < values.size(); start += size) {
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t column = 0; column < columns; ++column) {
        values[start + row * columns + column] =
            static_cast<float>(pixels[start + column * rows + row]) / 255;
      }
    }
  }
  return owning(element_type::float32, item_shape_, std::move(values));
}

tensor_value array_feed::normalised(const tensor_value& value) const {
  if (!preparation_.normalises()) return value;
  std::vector<float> values(value.as<float>().begin(), value.as<float>().end());
  normalise(preparation_, channels_, channel_run_, values);
  return owning(value.type, value.shape, std::move(values));
}

std::string array_feed::description() const {
  return fmt::format("{} ({})", array_.origin, describe(array_.type, array_.shape));
}

}  // namespace covey
