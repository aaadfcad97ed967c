#pragma once

#include <map>
#include <optional>
#include <string>

#include "core/sync/coordinator/evaluation_tracker.hpp"

namespace covey {

/// Adds up the scores that workers give committed models on their own test sets, in rank order. A
/// worker that is lost before it answers is left out.
class worker_scores {
public:
  /// `names` has the workers' names by rank.
  void open(std::uint64_t round, const std::map<std::uint32_t, std::string>& names);

  bool awaits(std::uint64_t round, std::uint32_t rank) const;

  /// An answer that is not awaited is dropped.
  void on_score(std::uint32_t rank, const worker_score& answer);
  void on_model(committed_model model);
  void lose(std::uint32_t rank);

  /// The oldest model, once it and all its answers are in. Its score has no samples if none came.
  std::optional<evaluated> next();

private:
  struct reply {
    std::string node;
    std::optional<score> answer;
  };

  struct evaluation {
    std::map<std::uint32_t, reply> replies;
    std::optional<committed_model> model;
  };

  std::map<std::uint64_t, evaluation> pending_;  ///< By round.
};

}  // namespace covey
