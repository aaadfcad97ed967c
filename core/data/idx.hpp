#pragma once

#include <filesystem>

#include "core/data/dataset.hpp"

namespace covey {

struct idx_files {
  std::filesystem::path images;
  std::filesystem::path labels;
};

/// Reads unsigned bytes, gzipped or not: images of N x H x W or N x C x H x W, and N labels.
/// Throws input_error for anything else.
dataset read_idx(const idx_files& files);

}  // namespace covey
