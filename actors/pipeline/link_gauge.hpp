#pragma once

#include <map>
#include <optional>
#include <vector>

#include "actors/net/link.hpp"

namespace covey {

/// Measures a link's goodput with ever longer bursts, until they last long enough to trust, and
/// takes the median of three such. The receiver does the timing, from a burst's first part to its
/// last, so latency plays no part.
class link_gauge {
public:
  void start(std::uint32_t peer, link to);

  /// The figure, once it is final.
  std::optional<link_figure> on(const gauge_reading& reading);

  /// A figure of zero, if that link was being measured.
  std::optional<link_figure> abandon(const link& lost);

  /// The receiving half, which answers by itself.
  void on(const link& from, const gauge_part& part);

private:
  struct burst {
    instant began;
    std::uint64_t bytes = 0;
  };

  void send_burst(std::size_t bytes);

  std::uint32_t peer_ = 0;
  link to_;
  std::size_t sent_ = 0;
  std::vector<double> rates_;  ///< Of the bursts that were long enough.
  std::map<link, burst> arriving_;
};

}  // namespace covey
