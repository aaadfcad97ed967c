#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "core/formats/item_source.hpp"

namespace covey {

/// By its extension: .npy, .npz or .pb.
bool is_array_file(const std::filesystem::path& file);

/// The items of one .npz archive, or of one .npy or .pb file for each input. Arrays are matched to
/// inputs by name, and files that name no input by their order. Throws `input_error`.
std::unique_ptr<item_source> open_arrays(std::span<const std::string> files,
                                         const std::vector<tensor_spec>& inputs,
                                         const preprocessing& preparation);

}  // namespace covey
