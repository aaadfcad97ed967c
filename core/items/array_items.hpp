#pragma once

#include <filesystem>
#include <memory>
#include <set>
#include <span>
#include <vector>

#include "core/items/array_feed.hpp"
#include "core/items/item_source.hpp"

namespace covey {

/// By its extension: .npy, .npz or .pb.
bool is_array_file(const std::filesystem::path& file);

/// The items of one .npz archive, or of one .npy or .pb file for each input. Arrays are matched to
/// inputs by name, and files that name no input by their order. Throws `input_error`.
std::unique_ptr<item_source> open_arrays(std::span<const std::string> files,
                                         const std::vector<tensor_spec>& inputs,
                                         const preprocessing& preparation);

/// Takes a feed for each of the model's inputs. Throws `input_error` unless they are equally long.
std::unique_ptr<item_source> open_feeds(std::vector<array_feed> feeds,
                                        std::vector<std::string> warnings = {});

/// The names of the arrays in those sources that lie on this machine.
std::set<std::string> array_names(std::span<const std::string> sources);

}  // namespace covey
