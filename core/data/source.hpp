#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/data/dataset.hpp"

// A source is a built-in name, or a file or folder in one of the formats of docs/data.md. Any
// thread may load; loads of the same files share one copy for as long as someone holds it.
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

enum class holdout_rule : std::uint8_t {
  stable,    ///< A sample stays in its part when others are added.
  shuffled,  ///< For the runs and the nodes of covey 0.1.
};

bool is_builtin_source(std::string_view source);

/// The test part is a folder's own where it has two parts. Otherwise it is a tenth of the samples,
/// chosen by `split_seed` (of a text, the last tenth) and held out of the training part. Both have
/// one list of classes.
data_source load_source(const std::string& source, std::uint64_t split_seed,
                        const data_options& options = {}, holdout_rule rule = holdout_rule::stable);

/// A folder's training part, or its only part, or a file, with nothing held out.
data_part load_training(const std::string& source, const data_options& options = {});

/// A folder's test part, or its only part, or a file.
data_part load_test(const std::string& source, const data_options& options = {});

/// The file of the test part or the only part, if the source is a table.
std::optional<std::filesystem::path> table_in(const std::string& source);

/// For inference: the test part or the only part of a table, a text, or IDX or CIFAR files. Null
/// for any other source.
std::shared_ptr<const dataset> load_unlabelled(const std::string& source, data_options options);

/// The part's samples of each class. For a text, the tokens of each kind in all of it.
std::vector<std::uint64_t> class_counts(const data_part& part);

/// See `dataset::relabelled`.
data_part relabelled(data_part part, const class_list& agreed);

}  // namespace covey
