#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/formats/tensor_value.hpp"
#include "core/items/item_source.hpp"
#include "core/units.hpp"

// What a pipeline and its stations say to each other while items flow. Each placement is a
// generation, and whatever belongs to an earlier one is dropped.

namespace covey {

/// The node on which the job was started. It takes no layers, receives the results, and passes
/// tensors on between stations that cannot reach each other. Stations count from 1.
inline constexpr std::uint32_t hub = 0;

/// Tensors and files travel in parts of this size at most.
inline constexpr std::size_t max_part_bytes = 256 << 10;

struct shared_bytes {
  std::span<const std::byte> view;
  std::shared_ptr<const void> owner;
};

/// A file that the hub offers, and that stations keep under its hash.
struct file_id {
  std::string sha256;
  std::uint64_t size = 0;

  bool operator==(const file_id&) const = default;
};

struct route {
  std::uint32_t tensor = 0;
  std::vector<std::uint32_t> nodes;
};

/// The keys and values that a language model's stage keeps.
struct cache_settings {
  std::uint32_t slots = 0;    ///< One for each sequence. Zero for any other model.
  std::uint32_t context = 0;  ///< Tokens in a slot.
  bool in_place = false;      ///< The model appends to it. Else it returns a longer copy.

  bool operator==(const cache_settings&) const = default;
};

/// As measured, before any emulated slowdown.
struct layer_timings {
  std::vector<double> layer_seconds;  ///< For a language model: one token of one sequence.
  // For a language model alone. The shares are of `layer_seconds`.
  std::vector<double> row_shares;     ///< For each further sequence in a step.
  std::vector<double> prompt_shares;  ///< For each token of a prompt.
  std::uint64_t free_memory = 0;      ///< Of the node's machine. Zero if unknown.
};

struct stage_task {
  file_id package;
  std::vector<std::uint32_t> inputs;  ///< Tensors. Both lists are in the order of the ports.
  std::vector<route> outputs;
  std::uint32_t first_layer = 0;
  std::uint32_t last_layer = 0;
};

/// Pipeline to station: its part in a generation.
struct station_order {
  std::uint32_t generation = 0;
  std::vector<stage_task> stages;
  std::vector<std::uint32_t> direct;  ///< The stations to which it sends without the hub.
  /// For the source: where each of the model's inputs goes. Replicas make several such lanes.
  std::vector<std::vector<route>> lanes;
  cache_settings cache;
  /// Small items travel several at a time. Each tensor is then a list of `pack_values`, whose names
  /// are the items' numbers, under the label of the first item.
  bool bundles = false;
};

/// Station to pipeline: the generation's stages are ready to run.
struct stages_loaded {
  std::uint32_t generation = 0;
};

/// Pipeline to source: send this item. Items count from 0, in the order of the input.
struct admission {
  std::uint32_t generation = 0;
  std::uint64_t item = 0;
  std::uint32_t lane = 0;
  std::uint64_t oldest = 0;  ///< Every item before this one is finished, and may be forgotten.
  std::uint32_t more = 0;    ///< So many items after it go in the same bundle.
};

/// Source to pipeline: an item was read.
struct item_notice {
  std::uint64_t item = 0;
  input_item facts;  ///< Without its inputs.
};

struct input_end {
  std::uint64_t items = 0;
  std::string error;  ///< Why the source could not go on, if that was not its end.
};

struct tensor_label {
  std::uint32_t generation = 0;
  std::uint64_t item = 0;
  std::uint64_t oldest = 0;
  std::uint32_t tensor = 0;
};

/// A tensor's parts arrive in order, and one that is empty has a single part.
struct tensor_part {
  std::uint32_t to = 0;
  tensor_label label;
  element_type type = element_type::float32;
  tensor_shape shape;
  std::uint64_t offset = 0;
  shared_bytes bytes;
  instant queued;  ///< On the sender's clock. Its link sets this.
};

/// Station to pipeline: the model refused this item.
struct item_failure {
  std::uint32_t generation = 0;
  std::uint64_t item = 0;
  std::string reason;
};

/// Station to pipeline: what its stages have lately taken for one item, all together.
struct pace_report {
  std::uint32_t generation = 0;
  seconds busy{};
  std::uint64_t peak_memory = 0;  ///< Resident bytes of its process.
  double more_rows = 0;           ///< `busy` is for a step with so many sequences beyond the first.
};

/// Station to pipeline: how tensors have lately come in from a peer.
struct link_usage {
  std::uint32_t peer = 0;
  double bytes_per_second = 0;  ///< While they were under way.
  double busy = 0;              ///< The share of the time for which they were.
};

}  // namespace covey
