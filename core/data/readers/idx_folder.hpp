#pragma once

#include <filesystem>
#include <optional>

#include "core/data/format.hpp"

// Finds IDX files by name. A name is some words, then "images" or "labels", then at most "idx3",
// "ubyte", "gz" and the like, in any case and with any of "-_. " between. Files with the same first
// words belong together, and an unpacked file is preferred to its ".gz". Other names are ignored.
// A file without its partner, and a choice between several, are input_errors.

namespace covey {

struct idx_files {
  std::filesystem::path images;
  std::filesystem::path labels;
};

/// A training part has the word "train" or "training", and a test part "t10k", "test" or "testing".
std::optional<idx_files> find_idx_part(const std::filesystem::path& folder, part_name part);

/// An images file, and the labels that lie beside it. Empty for a file of another name.
std::optional<idx_files> pair_with_labels(const std::filesystem::path& images);

/// False where the names say so, as "emnist-digits-train" and "emnist-letters-test" do.
bool of_one_data_set(const idx_files& train, const idx_files& test);

}  // namespace covey
