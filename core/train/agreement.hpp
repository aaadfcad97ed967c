#pragma once

#include <span>
#include <string>
#include <utility>

#include "core/data/classes.hpp"
#include "core/data/table/planning.hpp"
#include "core/graph/model.hpp"
#include "core/train/setup.hpp"

// Chooses one model for all nodes' data. Data that does not fit throws `input_error`.

namespace covey {

struct data_holder {
  std::string node;
  data_report report;
};

struct class_weighting {
  bool is_balanced = false;  ///< Every class counts as much in all as any other.
  std::vector<std::pair<std::string, float>> by_name;  ///< Other classes have 1.
};

/// What a job says of its model, before any data is seen.
struct model_spec {
  model_request request;
  class_list classes;  ///< Those that its file was trained on, if it tells.
  class_weighting weights;
};

struct agreed_model {
  model_assignment assignment;
  trainable_model start;

  const graph& network() const { return start.model; }
};

/// The first holder decides the samples' shape, and the classes are those of all. There must be
/// one.
agreed_model agree(const model_spec& spec, std::uint64_t seed,
                   std::span<const data_holder> holders);

/// What `agree` makes of the holders' tables. Unset unless all their samples are summarised tables.
std::optional<planned_table> plan_for(std::span<const data_holder> holders);

/// For terms that were agreed before.
agreed_model fit_model(const model_spec& spec, std::uint64_t seed, data_terms terms);

/// "mlp (1108 parameters, structure HASH)". The hash is of the imported graph, so it changes with
/// the importer. Checkpoints carry this because covey 0.1 insists on it.
std::string describe(const agreed_model& model);

}  // namespace covey
