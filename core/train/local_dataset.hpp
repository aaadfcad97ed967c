#pragma once

#include "core/data/source.hpp"
#include "core/train/setup.hpp"

namespace covey {

/// The samples that one node has for a job. Any problem with them throws `input_error`.
class local_dataset {
public:
  /// `data` must name a source, or a test set, or both.
  explicit local_dataset(data_assignment data);

  data_report report() const;

  /// Applies the job's class list and preparation. Files are read again only if they must be.
  void conform(data_terms agreed);

  /// A part that the node does not have is empty.
  const data_source& parts() const { return parts_; }

private:
  void load();
  const dataset& any_samples() const;

  data_assignment data_;
  data_source parts_;
};

}  // namespace covey
