#pragma once

#include <map>

#include "core/script/protocol.hpp"

namespace covey {

/// Averages the figures that scripts log, each name by itself. A mean is taken once every worker
/// has logged the name, or just before one of them logs it a second time.
class figure_means {
public:
  /// Returns the means that are complete now. `workers` are training at present.
  std::vector<script_log> add(std::uint32_t rank, const script_log& log, std::size_t workers);

  /// The means of what is left.
  std::vector<script_log> flush();

  /// The last mean, or with a rank that worker's last value. NaN if there is none.
  double latest(const std::string& name, std::optional<std::uint32_t> rank = {}) const;

private:
  struct pending {
    std::uint64_t step = 0;
    std::map<std::uint32_t, double> values;
  };

  void close(const std::string& name, std::vector<script_log>& means);

  std::map<std::string, pending> pending_;
  std::map<std::pair<std::string, std::optional<std::uint32_t>>, double> latest_;
};

}  // namespace covey
