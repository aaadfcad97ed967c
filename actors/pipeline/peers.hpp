#pragma once

#include <map>
#include <optional>
#include <vector>

#include "actors/net/link.hpp"

namespace covey {

/// A station's links to other stations. Every pair dials both ways, so one that can only dial out
/// is still reached; either link serves both directions.
class peers {
public:
  /// `task` must outlive this.
  peers(const station_assignment& task, registry_ptr registry, link coordinator);

  /// So many dials are under way.
  void expect(std::size_t dials) {
    unanswered_ = dials;
    reached_ = {};
  }

  /// The outcome of one of them: an empty link if it failed.
  void dialled(std::uint32_t peer, const link& connection);

  /// False for a stranger.
  bool greet(const link& from, const peer_greeting& greeting);

  void lose(const link& connection);

  bool knows(const link& from) const { return known_.contains(from); }

  /// For the coordinator's link, or one that it knows.
  std::uint32_t index_of(const link& from) const {
    return from == coordinator_ ? hub : known_.at(from);
  }

  /// Empty if there is no link to that node.
  link to(std::uint32_t node) const;

  /// For each node: its own link if it is among `direct`, else the hub's.
  std::vector<link> table(const std::vector<std::uint32_t>& direct) const;

  /// Both ways, on the links that this station dialled.
  std::uint64_t bytes() const;

private:
  void configure(std::uint32_t peer, const link& connection) const;
  void answered();

  const station_assignment& task_;
  registry_ptr registry_;
  link coordinator_;
  std::map<link, std::uint32_t> greeted_;  ///< Dialled, and not answered yet.
  std::map<link, std::uint32_t> known_;
  std::vector<link> dialled_;
  std::size_t unanswered_ = 0;
  peers_reached reached_;
};

}  // namespace covey
