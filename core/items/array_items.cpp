#include "core/items/array_items.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <utility>

#include "core/error.hpp"
#include "core/formats/folder.hpp"
#include "core/items/array_feed.hpp"
#include "core/onnx/encoded_value.hpp"

namespace covey {
namespace {

using spec_list = std::vector<tensor_spec>;

bool matches_input(const std::string& name, const tensor_spec& input) {
  return as_file_name(name) == as_file_name(input.name);
}

std::string member_for(const std::string& file, const std::vector<std::string>& members,
                       const spec_list& inputs, std::size_t input) {
  const auto has = [&](const std::string& name) { return std::ranges::count(members, name) > 0; };
  if (has(inputs[input].name)) return inputs[input].name;
  for (const auto& member : members) {
    if (matches_input(member, inputs[input])) return member;
  }
  // numpy.savez gives these names to arrays that have none.
  auto by_order = fmt::format("arr_{}", input);
  if (members.size() == inputs.size() && has(by_order)) return by_order;
  if (inputs.size() == 1) {
    if (members.size() == 1) return members.front();
    for (const auto* usual : {"x_test", "x"}) {
      if (has(usual)) return usual;
    }
  }
  throw input_error("{}: no array is named after the model's input \"{}\"; it has {}", file,
                    inputs[input].name, fmt::join(members, ", "));
}

std::vector<stored_array> from_archive(const std::string& file, const spec_list& inputs,
                                       std::vector<std::string>& warnings) {
  const auto members = npz_members(file);
  auto unused = members;
  std::vector<stored_array> arrays(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    arrays[i] = open_npz_member(file, member_for(file, members, inputs, i));
    std::erase(unused, arrays[i].name);
  }
  if (!unused.empty())
    warnings.push_back(
        shortened(fmt::format("{}: the model does not take {}", file, fmt::join(unused, ", "))));
  return arrays;
}

/// ONNX's files as the inputs of one run, whatever their kinds and lengths. Unset if they do not
/// fit.
std::optional<input_item> as_one_item(std::span<const std::string> files, const spec_list& inputs) {
  if (files.size() != inputs.size()) return std::nullopt;
  std::vector<std::vector<std::byte>> unused;
  for (const auto& file : files) {
    if (extension_of(file) != ".pb") return std::nullopt;
    unused.push_back(read_whole(file, INT_MAX));
  }
  input_item item;
  for (const auto& input : inputs) {
    const auto is_named = [&](const auto& bytes) {
      return parse_value(bytes, input.kind).value_or(named_value{}).name == input.name;
    };
    auto file = std::ranges::find_if(unused, is_named);
    if (file == unused.end()) file = unused.begin();
    const auto parsed = parse_value(*file, input.kind);
    if (!parsed || !(input.type == element_type::encoded || fits(parsed->value, input)))
      return std::nullopt;
    item.inputs.push_back(parsed->value);
    unused.erase(file);
  }
  return item;
}

std::vector<stored_array> from_files(std::span<const std::string> files, const spec_list& inputs) {
  if (files.size() != inputs.size()) {
    std::vector<std::string> wanted;
    for (const auto& input : inputs) wanted.push_back(input.name);
    throw input_error("{}: the model has {} inputs ({}); give a file for each, or a .npz archive",
                      fmt::join(files, ", "), inputs.size(), fmt::join(wanted, ", "));
  }
  std::vector<stored_array> arrays(inputs.size());
  std::vector<stored_array> unnamed;
  for (const auto& file : files) {
    auto array = extension_of(file) == ".pb" ? open_tensor_proto(file) : open_npy(file);
    const auto input =
        std::ranges::find_if(inputs, [&](auto& spec) { return matches_input(array.name, spec); });
    if (input == inputs.end()) {
      unnamed.push_back(std::move(array));
      continue;
    }
    auto& place = arrays[static_cast<std::size_t>(input - inputs.begin())];
    if (place.store) {
      throw input_error("{} and {} are both named after the model's input \"{}\"", place.origin,
                        file, input->name);
    }
    place = std::move(array);
  }
  auto spare = unnamed.begin();
  for (auto& array : arrays) {
    if (!array.store) array = std::move(*spare++);
  }
  return arrays;
}

class array_items final : public item_source {
public:
  array_items(std::vector<array_feed> feeds, std::vector<std::string> warnings)
      : feeds_(std::move(feeds)) {
    for (const auto& feed : feeds_)
      warnings.insert(warnings.end(), feed.warnings().begin(), feed.warnings().end());
    warning_ = fmt::to_string(fmt::join(warnings, "; "));
    const auto last = first_array().items() - 1;
    for (const auto& feed : feeds_) {
      if (feed.is_scalar()) continue;
      const bool padded = feed.is_padded() || first_array().is_padded();
      if (feed.items() != last + 1 ||
          (padded && feed.rows_in(last) != first_array().rows_in(last))) {
        throw input_error("{} and {} hold different numbers of items", first_array().description(),
                          feed.description());
      }
    }
  }

  std::optional<input_item> next() override {
    if (number_ == first_array().items()) return {};
    input_item item{
        .number = number_, .rows = first_array().rows_in(number_), .batch = first_array().batch()};
    for (const auto& feed : feeds_)
      item.inputs.push_back(feed.item(feed.is_scalar() ? 0 : number_));
    item.warning = std::exchange(warning_, {});
    item.table = first_array().table();
    item.first_row = number_ * item.batch;
    ++number_;
    return item;
  }

  std::optional<std::uint64_t> size() const override { return first_array().items(); }

private:
  const array_feed& first_array() const {
    const auto found = std::ranges::find(feeds_, false, &array_feed::is_scalar);
    return found != feeds_.end() ? *found : feeds_.front();
  }

  std::vector<array_feed> feeds_;
  std::string warning_;
  std::uint64_t number_ = 0;
};

}  // namespace

bool is_array_file(const std::filesystem::path& file) {
  const auto extension = extension_of(file);
  return extension == ".npy" || extension == ".npz" || extension == ".pb";
}

std::unique_ptr<item_source> open_arrays(std::span<const std::string> files,
                                         const spec_list& inputs,
                                         const preprocessing& preparation) {
  if (inputs.size() > 1 && preparation.normalises()) {
    throw input_error("a mean or deviation applies to a model with one input, but this has {}",
                      inputs.size());
  }
  const auto has_no_rows = [](const tensor_spec& input) {
    return input.any_rank || input.type == element_type::encoded;
  };
  const auto whole = [&] {
    return preparation.normalises() ? std::nullopt : as_one_item(files, inputs);
  };
  if (auto item = std::ranges::any_of(inputs, has_no_rows) ? whole() : std::nullopt)
    return one_item(std::move(*item));
  try {
    std::vector<std::string> warnings;
    auto arrays = extension_of(files.front()) == ".npz"
                      ? from_archive(files.front(), inputs, warnings)
                      : from_files(files, inputs);
    std::vector<array_feed> feeds;
    feeds.reserve(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i)
      feeds.emplace_back(std::move(arrays[i]), inputs[i], preparation);
    return open_feeds(std::move(feeds), std::move(warnings));
  } catch (const input_error&) {
    if (auto item = whole()) return one_item(std::move(*item));
    throw;
  }
}

std::unique_ptr<item_source> open_feeds(std::vector<array_feed> feeds,
                                        std::vector<std::string> warnings) {
  return std::make_unique<array_items>(std::move(feeds), std::move(warnings));
}

std::set<std::string> array_names(std::span<const std::string> sources) {
  std::set<std::string> names;
  for (const auto& source : sources) {
    std::error_code unreadable;
    if (!std::filesystem::is_regular_file(source, unreadable) || !is_array_file(source)) continue;
    names.insert(std::filesystem::path(source).stem());
    if (extension_of(source) != ".npz") continue;
    for (auto& member : npz_members(source)) names.insert(std::move(member));
  }
  return names;
}

}  // namespace covey
