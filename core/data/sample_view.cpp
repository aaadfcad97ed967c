#include "core/data/sample_view.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "core/data/table/features.hpp"
#include "core/data/table/header.hpp"
#include "core/data/table/reading.hpp"
#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/formats/picture_layout.hpp"
#include "core/unicode.hpp"

namespace covey {
namespace {

/// Reading a batch of samples with this many values takes far longer than starting a thread.
constexpr std::size_t costly_sample = 1 << 14;

tensor_shape axes_of(sample_shape shape) {
  return {static_cast<std::int64_t>(shape.channels), static_cast<std::int64_t>(shape.height),
          static_cast<std::int64_t>(shape.width)};
}

/// Whether both shapes describe the same values in the same order.
bool can_reshape(sample_shape from, sample_shape to) {
  auto ours = axes_of(from);
  auto theirs = axes_of(to);
  std::erase(ours, 1);
  std::erase(theirs, 1);
  return ours == theirs || (from.channels == 1 && to == sample_shape{from.size(), 1, 1});
}

/// The model's shape for samples of the shape `own`, if it can take them as they are.
std::optional<sample_shape> fitted_shape(sample_shape own, sample_shape wanted) {
  // A grey picture's axes may also be a signal's channels and its length.
  for (const auto axes : {own, sample_shape{own.height, own.width, own.channels}}) {
    const sample_shape filled{wanted.channels > 0 ? wanted.channels : axes.channels,
                              wanted.height > 0 ? wanted.height : axes.height,
                              wanted.width > 0 ? wanted.width : axes.width};
    if (can_reshape(own, filled)) return filled;
  }
  return std::nullopt;
}

bool is_row(sample_shape shape) { return shape.height == 1 && shape.width == 1; }

/// Data of the model's shape has the model's order. Only for other data is the order a guess.
bool has_channels_last(const stored_data& stored, const data_options& options) {
  if (stored.decode || is_row(stored.shape)) return false;
  const auto own = axes_of(stored.shape);
  auto wanted = axes_of(options.shape.value_or(sample_shape{}));
  if (options.channels_last) std::ranges::rotate(wanted, wanted.begin() + 1);
  const bool is_models =
      std::ranges::max(wanted) > 0 && std::ranges::equal(own, wanted, [](auto length, auto fixed) {
        return fixed == 0 || length == fixed;
      });
  if (is_models && options.channels_last) return true;
  if (!stored.may_have_channels_last || own[0] == 1 || own[0] == 3) return false;
  if (own[2] == 1) return true;
  if (is_models || std::ranges::count(own, own[0]) == 3) return false;
  return own[2] == 3 || (own[2] == 4 && stored.of_pixels);
}

void put_channels_first(sample_view& view) {
  const auto [height, width, channels] = view.shape;
  view.shape = {channels, height, width};
  if (channels == 1) return;
  view.read = [read = view.read, area = height * width](std::size_t index, std::span<float> out) {
    read(index, out);
    transpose(out, area);
  };
}

picture as_picture(const sample_reader& read, sample_shape shape, std::size_t index) {
  const auto [channels, height, width] = shape;
  std::vector<float> values(shape.size());
  read(index, values);
  picture result{height, width, std::vector<std::uint8_t>(3 * height * width)};
  for (std::size_t i = 0; i < result.rgb.size(); ++i) {
    const auto value = values[i % 3 % channels * height * width + i / 3];
    result.rgb[i] = static_cast<std::uint8_t>(std::lround(255 * value));
  }
  return result;
}

/// A folder's pictures are always resized to the model's input. An array's are resized only with
/// data.resize, since an array of another size is more likely the wrong file.
picture_layout layout_for(sample_shape own, bool is_array, const data_options& options) {
  const auto& asked = options.preparation;
  picture_layout layout{own.channels, own.height, own.width};
  // Which axes of other arrays were taken for height and width depends on the model that saw them.
  const bool is_picture = own.channels == 1 || own.channels == 3;
  const bool has_size =
      asked.height == 0 || (asked.height == own.height && asked.width == own.width) ||
      (!is_picture && own.size() % (asked.height * std::max<std::size_t>(asked.width, 1)) == 0);
  if (is_array && has_size && options.shape && fitted_shape(own, *options.shape)) return layout;
  if (asked.channels == channel_order::grey) layout.channels = 1;
  if (options.shape && options.shape->height != 1 && (!is_array || asked.height > 0)) {
    const auto wanted = picture_layout_of(axes_of(*options.shape)).value_or(layout);
    layout.channels = wanted.channels;
    if (wanted.height > 0) layout.height = wanted.height;
    if (wanted.width > 0) layout.width = wanted.width;
  }
  if (asked.height > 0) layout.height = asked.height;
  if (asked.width > 0) layout.width = asked.width;
  if (layout.height == 0 || layout.width == 0 || layout.width > most_pixels / layout.height) {
    throw input_error("cannot resize pictures to {} x {}: the limit is {} pixels", layout.height,
                      layout.width, most_pixels);
  }
  return layout;
}

void fit_pictures(const stored_data& stored, const data_options& options, sample_view& view) {
  const auto own = view.shape;
  const auto layout = layout_for(own, !stored.decode, options);
  const preprocessing unscaled{.letterbox = options.preparation.letterbox,
                               .channels = options.preparation.channels};
  view.shape = {layout.channels, layout.height, layout.width};
  if (!stored.decode && view.shape == own && unscaled.channels == channel_order::rgb) return;
  if (!stored.decode && !(stored.of_pixels && (own.channels == 1 || own.channels == 3))) {
    throw input_error(
        "{}: only pictures of bytes, with 1 or 3 channels, can be resized or recoloured",
        stored.origin);
  }
  view.costly = true;
  view.read = [&stored, read = view.read, own, layout, unscaled](std::size_t index,
                                                                 std::span<float> out) {
    write_picture(stored.decode ? stored.decode(index) : as_picture(read, own, index), layout,
                  unscaled, out);
  };
}

/// Numbers that are no pixels pass as they are, if they have the size that pictures would get.
void fit_numbers(const stored_data& stored, const data_options& options, sample_view& view) {
  const auto& asked = options.preparation;
  const auto area = asked.height * asked.width;
  const bool has_size =
      area == 0 || (view.shape.height == asked.height && view.shape.width == asked.width) ||
      (options.shape && fitted_shape(view.shape, *options.shape) && view.shape.size() % area == 0);
  if (!has_size) return fit_pictures(stored, options, view);
  if (asked.channels != channel_order::rgb || asked.letterbox) {
    view.warnings.push_back(stored.origin +
                            " holds no pictures of bytes, so it is not recoloured or letterboxed");
  }
}

void order_columns(const stored_data& stored, const std::vector<std::string>& agreed,
                   sample_view& view) {
  std::vector<std::size_t> sources;
  for (const auto& name : agreed) {
    const auto found = columns_named(stored.columns, name);
    if (found.size() != 1 || agreed.size() != stored.columns.size() ||
        std::ranges::count(sources, found[0]) > 0) {
      throw input_error("{}: its features are {}, but the model's are {}", stored.origin,
                        fmt::join(stored.columns, ", "), fmt::join(agreed, ", "));
    }
    sources.push_back(found[0]);
  }
  view.columns = agreed;
  view.read = [&stored, sources](std::size_t index, std::span<float> out) {
    thread_local std::vector<float> row;
    row.resize(out.size());
    stored.read(index, row);
    std::ranges::transform(sources, out.begin(), [](auto source) { return row[source]; });
  };
}

void warn_of_unused_keys(const stored_data& stored, const data_options& options,
                         sample_view& view) {
  const auto unused = [&](const char* key, const char* kind) {
    view.warnings.push_back(
        fmt::format("data.{} has no effect on {}, which is no {}", key, stored.origin, kind));
  };
  if (stored.columns.empty() && !options.target.empty()) unused("target", "table");
  if (stored.columns.empty() && !options.table.types.empty()) unused("types", "table");
  if (stored.columns.empty() && !options.table.dialect.encoding.empty())
    unused("encoding", "table");
  if (stored.columns.empty() && !options.ignore.empty()) unused("ignore", "table");
  if (stored.task != task_kind::next_token && options.length > 0) unused("length", "text");
}

/// The table, or another reading of it if it has lost the spelling of some categories.
std::shared_ptr<const parsed_table> table_for_plan(const stored_data& stored, data_options options,
                                                   sample_view& view) {
  std::map<std::string, column_type> planned;
  for (const auto& column : options.table.plan.columns) planned[folded(column.name)] = column.type;
  auto& types = options.table.types;
  const auto stated = types.size();
  std::vector<std::string> unused;
  for (const auto& column : std::span(stored.table->columns).first(stored.table->features)) {
    const auto found = planned.find(folded(column.name));
    if (found == planned.end()) {
      unused.push_back(column.name);
    } else if (found->second == column_type::category && column.has_values) {
      types.insert(types.begin(), {column.name, column_type::category});
    }
  }
  if (!unused.empty())
    view.warnings.push_back(shortened(
        fmt::format("{}: the model does not take {}", stored.origin, fmt::join(unused, ", "))));
  return types.size() == stated ? stored.table : read_table(stored.origin, options);
}

/// Until there is a plan, the view has the table's columns and cannot be read.
sample_view prepared_table(const stored_data& stored, const data_options& options) {
  sample_view view{.shape = stored.shape, .model_shape = stored.shape, .warnings = stored.warnings};
  if (options.preparation.channels != channel_order::rgb || options.preparation.letterbox) {
    view.warnings.push_back(stored.origin + " is a table, so it is not recoloured or letterboxed");
  }
  if (options.augment != augmentation{} || options.preparation.height > 0) {
    throw input_error("{}: only pictures can be resized, flipped or cropped", stored.origin);
  }
  warn_of_unused_keys(stored, options, view);
  const auto& plan = options.table.plan;
  view.columns = plan.empty() ? stored.columns : options.columns;
  if (plan.empty()) return view;
  view.table = table_for_plan(stored, options, view);
  view.shape = view.model_shape = {plan.features(), 1, 1};
  const auto settings = std::make_shared<const table_options>(options.table);
  view.read = [table = view.table, settings, columns = readers_for(*view.table, *settings)](
                  std::size_t index, std::span<float> out) {
    encode_row(columns, table->row(index), out);
  };
  return view;
}

}  // namespace

sample_view view_of(const stored_data& stored, const data_options& options) {
  if (stored.table && options.table.is_prepared) return prepared_table(stored, options);
  if (stored.table) require_plain_numbers(*stored.table);
  if (!options.table.plan.empty() && !options.table.plan.is_matrix) {
    throw input_error("{} is no table, but the model takes a table's columns", stored.origin);
  }
  sample_view view{.shape = stored.shape,
                   .read = stored.read,
                   .costly = stored.shape.size() >= costly_sample,
                   .columns = stored.columns,
                   .preparation = options.preparation,
                   .warnings = stored.warnings};
  if (has_channels_last(stored, options)) put_channels_first(view);
  const bool is_pictures = stored.decode || stored.of_pixels;
  (is_pictures ? fit_pictures : fit_numbers)(stored, options, view);
  if (!stored.columns.empty() && !options.columns.empty() && options.columns != stored.columns) {
    order_columns(stored, options.columns, view);
  }
  const auto wanted = options.shape.value_or(view.shape);
  const auto fitted = fitted_shape(view.shape, wanted);
  if (!fitted) {
    throw input_error("{} has samples of {}, but the model takes {}", stored.origin,
                      fmt::join(axes_of(view.shape), " x "), fmt::join(axes_of(wanted), " x "));
  }
  view.model_shape = *fitted;
  // Only the model knows that an array's N x C x L has channels, and is not a grey picture.
  if (!is_pictures && !is_row(view.shape) && fitted->height > 1) view.shape = *fitted;
  if (options.augment != augmentation{} && view.shape.width == 1) {
    throw input_error("{}: only pictures can be flipped or cropped", stored.origin);
  }
  if (stored.task == task_kind::next_token && options.preparation.normalises()) {
    throw input_error("{}: a mean or deviation cannot apply to text", stored.origin);
  }
  check_normalisation(options.preparation, view.shape.channels);
  if (const auto& plan = options.table.plan; !plan.empty()) {
    if (plan.features() != plan.columns.size())
      throw input_error("{} is no table, but the model flags a table's missing cells",
                        stored.origin);
    view.read = [read = view.read, columns = plan.columns](std::size_t index,
                                                           std::span<float> out) {
      read(index, out);
      for (std::size_t at = 0; at < out.size(); ++at)
        out[at] = (out[at] - columns.at(at).mean) * columns.at(at).factor;
    };
  }
  view.table = stored.table;
  warn_of_unused_keys(stored, options, view);
  return view;
}

}  // namespace covey
