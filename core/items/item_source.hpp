#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/data/table/options.hpp"
#include "core/formats/preprocessing.hpp"
#include "core/formats/tensor_value.hpp"
#include "core/units.hpp"

namespace covey {

struct parsed_table;

struct input_settings {
  std::vector<std::string> sources;  ///< Files, folders, cameras or streams, read in this order.
  preprocessing preparation;
  std::uint64_t repeat = 1;
  bool drop_stale = false;              ///< A live source keeps only its newest frame.
  std::vector<std::string> columns;     ///< Of the table that the model was trained on.
  std::vector<std::string> vocabulary;  ///< If it may have been trained on a text, of samples...
  std::uint64_t length = 0;             ///< ...of this length. Zero if unknown.
  table_options table;  ///< The dialect, and the plan of a model that prepares a table itself.
  std::vector<std::string> ignore;  ///< A table's columns that are no features.
  std::uint64_t skip = 0;  ///< Items at the start, whose results an earlier run has stored.
};

/// The inputs for one run of a model.
struct input_item {
  std::vector<tensor_value> inputs;  ///< In the model's order; empty where there is an `error`.
  std::uint64_t number = 0;          ///< In the source, so dropped frames leave gaps.
  std::uint32_t rows = 1;       ///< Without the padding that may fill the last fixed-size batch.
  std::uint32_t batch = 1;      ///< The rows with that padding. `number` counts whole batches.
  std::string name;             ///< Of the picture's file, if it is one.
  std::optional<seconds> time;  ///< Into a video file; for a live source, since 1970.
  std::string error;            ///< Names what could not be read, and why.
  std::uint32_t copies = 0;  ///< If not zero, a picture fills a fixed batch with so many of itself.
  std::string warning;       ///< Of its source as a whole.
  /// That its rows are from, starting at `first_row`. It is never sent to another node.
  std::shared_ptr<const parsed_table> table;
  std::uint64_t first_row = 0;
};

/// A stream of items, in bounded memory. Used by one thread, except for `close`.
class item_source {
public:
  virtual ~item_source() = default;

  /// Blocks. Empty at the end, and after `close`. Throws `input_error` where it cannot go on.
  virtual std::optional<input_item> next() = 0;

  /// How many items there are in all, if that is known. Call it before `next`.
  virtual std::optional<std::uint64_t> size() const { return std::nullopt; }

  /// Any thread may call it, to make a blocked `next` return.
  virtual void close() {}
};

std::unique_ptr<item_source> one_item(input_item item);

/// Whether the source is a camera or a stream, which has no end and reconnects when it breaks.
bool is_live(const std::string& source);

/// Throws `input_error` for a source that is missing, damaged, empty, or does not fit `inputs`.
std::unique_ptr<item_source> open_items(const input_settings& settings,
                                        const std::vector<tensor_spec>& inputs);

}  // namespace covey
