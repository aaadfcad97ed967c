#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/data/batch.hpp"
#include "core/formats/byte_store.hpp"
#include "core/formats/picture.hpp"

namespace covey {

struct parsed_table;

/// Writes the sample with that index in channel, row, column order. Any thread may call it.
using sample_reader = std::function<void(std::size_t, std::span<float>)>;

/// A data set as its format's reader returns it, before resizing, normalising or relabelling.
struct stored_data {
  std::string origin;
  task_kind task = task_kind::classification;
  std::size_t size = 0;
  sample_shape shape;

  /// For a text it fills `out` with token numbers. Ask for one more than a sample to get the
  /// labels.
  sample_reader read;
  std::function<picture(std::size_t)> decode;  ///< In place of `read`; `shape` is then a default.
  bool of_pixels = false;                      ///< `read` gives bytes divided by 255.

  std::vector<std::int32_t> labels;         ///< For classification.
  std::vector<std::string> class_names;     ///< In any order; none where labels are their numbers.
  std::vector<std::uint64_t> token_counts;  ///< For a text, by `class_names`.
  std::vector<float> targets;               ///< For regression, equally many for each sample.
  std::vector<std::string> columns;

  bool may_have_channels_last = false;  ///< `shape` and `read` then follow the file's three axes.
  /// A hash of each sample's name, where samples have names and so no lasting order.
  std::vector<std::uint32_t> name_hashes;
  std::vector<std::string> warnings;
  /// Null unless the data is a table. `read` then suits only one of plain numbers.
  std::shared_ptr<const parsed_table> table;
};

/// Reads samples of bytes that lie `stride` apart, each byte divided by 255.
sample_reader pixel_reader(shared_store store, std::uint64_t offset, std::uint64_t stride);

/// Reads samples of floats that lie `stride` floats apart.
sample_reader float_reader(shared_store store, std::uint64_t stride);

/// Turns a matrix of that many rows into its transpose, which moves channels first or last.
void transpose(std::span<float> values, std::size_t rows);

/// Collects bytes in memory, and in a temporary file once there are more than `limit`.
class byte_spool {
public:
  explicit byte_spool(std::size_t limit = 1 << 20) : limit_(limit) { held_.reserve(limit); }

  void append(std::span<const std::byte> bytes);
  shared_store finish();

private:
  void spill();

  std::size_t limit_;
  std::string held_;
  std::shared_ptr<file_store> file_;
};

}  // namespace covey
