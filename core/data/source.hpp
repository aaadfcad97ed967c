#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/dataset.hpp"

// A source is a built-in name, a folder of IDX files, or an IDX images file whose labels lie beside
// it. Any thread may load; loads of the same files share one copy for as long as someone holds it.
// Whatever is wrong with a source is an input_error that names the file and the cause.

namespace covey {

/// Some samples of a data set, in order.
struct data_part {
  std::shared_ptr<const dataset> samples;
  std::vector<std::uint32_t> indices;
};

struct data_source {
  data_part train;
  data_part test;
};

bool is_builtin_source(std::string_view source);

/// The test part is a folder's own where it has two parts. Otherwise it is a tenth of the samples,
/// chosen by `split_seed` and held out of the training part.
data_source load_source(const std::string& source, std::uint64_t split_seed);

/// A folder's training part, or its only part, or an images file, with nothing held out.
data_part load_training(const std::string& source);

/// A folder's test part, or its only part, or an images file.
data_part load_test(const std::string& source);

}  // namespace covey
