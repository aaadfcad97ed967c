#include "core/items/picture_input.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.hpp"
#include "core/formats/conversion.hpp"
#include "core/formats/stored_array.hpp"

namespace covey {
namespace {

/// The layout of grey pictures of the preparation's size, if a row of the input holds just that.
std::optional<picture_layout> flat_layout(const tensor_shape& shape,
                                          const preprocessing& preparation) {
  const auto area = preparation.height * preparation.width;
  if (area == 0 || shape.size() < 2 || element_count(std::span(shape).subspan(1)) != area)
    return std::nullopt;
  const auto usual = picture_layout_of(shape);
  if (shape.size() == 4 && usual && usual->height == preparation.height) return std::nullopt;
  auto axes = tensor_shape(shape.begin() + 1, shape.end());
  std::erase(axes, 1);
  if (axes.size() > 1 && std::cmp_not_equal(axes.front(), preparation.height)) return std::nullopt;
  return picture_layout{1, preparation.height, preparation.width};
}

}  // namespace

picture_input::picture_input(const std::vector<tensor_spec>& inputs, preprocessing preparation,
                             const std::string& source)
    : preparation_(std::move(preparation)) {
  if (inputs.size() != 1) {
    throw input_error("{}: pictures fill one input, but the model has {}; give them as a .npz file",
                      source, inputs.size());
  }
  spec_ = inputs.front();
  const auto wanted = describe(spec_.type, spec_.shape);
  const auto flat = flat_layout(spec_.shape, preparation_);
  is_flat_ = flat.has_value();
  const auto layout = is_flat_         ? flat
                      : spec_.any_rank ? picture_layout{}
                                       : picture_layout_of(spec_.shape);
  const bool takes_bytes = spec_.type == element_type::uint8;
  if (!layout || !(takes_bytes || can_convert(element_type::float32, spec_.type))) {
    throw input_error(
        "{}: the model's input \"{}\" is {}, but pictures need float32 or uint8, as "
        "[N, C, H, W] or [N, H, W, C] with 1 or 3 channels",
        source, spec_.name, wanted);
  }
  layout_ = *layout;
  const auto set_side = [&](std::size_t& side, std::size_t asked) {
    if (side == 0) side = asked;
    if (asked == 0 || asked == side) return;
    throw input_error("cannot resize pictures to {} x {}: the model's input \"{}\" is {}",
                      preparation_.height, preparation_.width, spec_.name, wanted);
  };
  set_side(layout_.height, preparation_.height);
  set_side(layout_.width, preparation_.width);
  if (layout_.width > most_pixels / std::max<std::size_t>(layout_.height, 1) ||
      layout_.height > most_pixels) {
    throw input_error("cannot resize pictures to {} x {}: the limit is {} pixels", layout_.height,
                      layout_.width, most_pixels);
  }
  check_normalisation(preparation_, layout_.channels);
  if (takes_bytes && preparation_.normalises()) {
    throw input_error("a mean or deviation cannot apply to the model's input \"{}\", which is {}",
                      spec_.name, wanted);
  }
}

void picture_input::fill(input_item& item, picture source) const {
  auto value = (*this)(std::move(source));
  if ((is_flat_ || spec_.shape.size() == 4) && spec_.shape[0] > 1) {
    item.copies = static_cast<std::uint32_t>(spec_.shape[0]);
    value = stacked(std::vector(item.copies, value));
  }
  item.inputs.push_back(std::move(value));
}

tensor_value picture_input::operator()(picture source) const {
  auto layout = layout_;
  if (layout.height == 0) layout.height = source.height;
  if (layout.width == 0) layout.width = source.width;
  const auto axes = layout.channels_last ? std::array{layout.height, layout.width, layout.channels}
                                         : std::array{layout.channels, layout.height, layout.width};
  tensor_shape shape(axes.begin(), axes.end());
  if (is_flat_) shape.assign(spec_.shape.begin() + 1, spec_.shape.end());
  if (is_flat_ || spec_.shape.size() != 3) shape.insert(shape.begin(), 1);
  if (spec_.type == element_type::uint8)
    return owning(spec_.type, shape, picture_bytes(std::move(source), layout, preparation_));
  std::vector<float> values(layout.channels * layout.height * layout.width);
  write_picture(std::move(source), layout, preparation_, values);
  return converted(owning(element_type::float32, shape, std::move(values)), spec_.type, spec_.name);
}

}  // namespace covey
