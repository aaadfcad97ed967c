#pragma once

#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "actors/net/link.hpp"
#include "actors/pipeline/pipeline_run.hpp"

namespace covey {

struct station_seat {
  std::uint32_t index = 0;
  node_spec spec;
  bool described = false;
  link connection;
  bool gone = false;
  std::uint16_t port = 0;
  std::uint64_t peer_bytes = 0;

  bool present() const { return connection && !gone; }
  void tell(pipeline_message content) const { connection.send(std::move(content)); }
};

/// Who has which place in a pipeline, and what each is to be told.
class crew {
public:
  /// `job` must outlive the crew.
  crew(const pipeline_job& job, registry_ptr registry);

  std::variant<station_seat*, refusal> admit(const link& from, const hello& greeting);
  void vacate(station_seat& seat);
  bool complete() const;

  /// Null for a stranger.
  station_seat* find(const link& from);

  station_seat& station(std::uint32_t index) { return seats_.at(index - 1); }
  std::vector<station_seat>& seats() { return seats_; }
  std::vector<station_seat*> present();

  /// For each node, the hub first; empty where there is no such link.
  std::vector<link> links() const;

  void assign(const station_seat& seat);
  dial_order dial_order_for(const station_seat& seat) const;

  std::uint64_t wire_bytes() const;

private:
  const pipeline_job& job_;
  registry_ptr registry_;
  std::vector<station_seat> seats_;
  std::map<link, station_seat*> by_link_;
  std::uint64_t run_;
};

}  // namespace covey
