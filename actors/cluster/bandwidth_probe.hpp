#pragma once

#include <optional>
#include <vector>

#include "actors/net/link.hpp"

namespace covey {

/// Measures a link's goodput. It sends ever longer bursts until they last long enough to trust, and
/// takes the median of three such. The link at the other end times each burst and answers with a
/// `gauge_reading`.
class bandwidth_probe {
public:
  void start(std::uint32_t peer, link to);

  /// Sends the next burst, or returns the final figure.
  std::optional<link_figure> on(const gauge_reading& reading);

  /// A figure of zero, if that link was being measured.
  std::optional<link_figure> abandon(const link& lost);

private:
  void send_burst(std::size_t bytes);

  std::uint32_t peer_ = 0;
  link to_;
  std::size_t sent_ = 0;
  std::vector<double> rates_;  ///< Of the bursts that were long enough.
};

}  // namespace covey
