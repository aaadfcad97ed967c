#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/compress/packed_block.hpp"
#include "core/data/options.hpp"
#include "core/data/split.hpp"
#include "core/data/table/summary.hpp"
#include "core/graph/request.hpp"

// The messages with which nodes agree, before the first round, on the data and the model.

namespace covey {

inline constexpr std::array task_names{"classification", "regression", "next-token"};

inline const char* name_of(task_kind task) { return task_names.at(static_cast<std::size_t>(task)); }

/// Where a worker's samples come from, on its own machine.
struct data_assignment {
  std::string source;          ///< Empty where the node's operator named the data.
  bool holds_out_test = true;  ///< False where the job names a test set of its own.
  split_settings split;
  std::uint32_t share = 0;
  std::uint32_t shares = 1;  ///< Zero: the source stays as it is.
  std::string test;
  data_options options;
  bool stable_holdout = true;  ///< See `holdout_rule`.
};

/// How samples reach a model, and what their labels mean.
struct data_terms {
  data_options options;       ///< With the task, the shape, the classes and the columns.
  preprocessing preparation;  ///< As an exported model states it.
  std::uint64_t outputs = 0;  ///< That a model needs.

  task_kind task() const { return options.task.value_or(task_kind::classification); }
};

/// Worker to coordinator: what it has found on its machine.
struct data_report {
  std::string origin;
  data_terms terms;
  std::uint64_t samples = 0;
  std::uint64_t tests = 0;
  std::vector<std::uint64_t> class_counts;  ///< Of the samples, by the classes of `terms`.
  std::uint64_t free_memory = 0;            ///< Bytes; zero if unknown.
  bool has_bf16 = false;                    ///< Without it, the worker trains in fp32.
  std::vector<std::string> warnings;
  table_summary table;    ///< Empty unless its samples are a table that still needs a plan.
  bool is_share = false;  ///< Of the coordinator's data, as the coordinator itself notes.
};

/// Coordinator to worker. If the model has a file, the worker then fetches it.
struct model_assignment {
  model_request model;
  data_terms terms;
  std::uint64_t file_bytes = 0;
  std::string file_sha256;  ///< Empty under protocol 1, where the file follows without a request.
};

/// Under protocol 1: the next bytes of the model's file.
struct file_run {
  std::vector<packed_block> blocks;
};

}  // namespace covey
