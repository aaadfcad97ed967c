#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/privacy/settings.hpp"

namespace covey {

/// What a site's operator asks of any job.
struct site_rules {
  bool secure = false;
  std::optional<double> epsilon;
  double delta = usual_delta;
  std::string sent_log;  ///< Empty: none.

  bool requires_any() const { return secure || epsilon; }
  /// Throws `input_error` if the job offers less.
  void check(const privacy_settings& offered) const;
};

/// Reads "secure", "epsilon=8" and "delta=1e-6", which commas may join. Throws `input_error`.
/// Unless `sent_log` names a file, a site that requires anything has its log in the `state` folder.
site_rules rules_for(const std::vector<std::string>& required, const std::string& sent_log,
                     const std::string& state);

}  // namespace covey
