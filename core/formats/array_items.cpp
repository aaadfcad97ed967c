#include "core/formats/array_items.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/error.hpp"
#include "core/formats/array_feed.hpp"
#include "core/formats/folder.hpp"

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

std::vector<stored_array> from_archive(const std::string& file, const spec_list& inputs) {
  const auto members = npz_members(file);
  std::vector<stored_array> arrays(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    arrays[i] = open_npz_member(file, member_for(file, members, inputs, i));
  }
  return arrays;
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
  explicit array_items(std::vector<array_feed> feeds) : feeds_(std::move(feeds)) {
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
  auto arrays = extension_of(files.front()) == ".npz" ? from_archive(files.front(), inputs)
                                                      : from_files(files, inputs);
  if (inputs.size() > 1 && preparation.normalises()) {
    throw input_error("a mean or deviation applies to a model with one input, but this has {}",
                      inputs.size());
  }
  std::vector<array_feed> feeds;
  feeds.reserve(inputs.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    feeds.emplace_back(std::move(arrays[i]), inputs[i], preparation);
  }
  return std::make_unique<array_items>(std::move(feeds));
}

}  // namespace covey
