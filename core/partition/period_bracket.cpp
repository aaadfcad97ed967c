#include "core/partition/period_bracket.hpp"

#include <algorithm>

#include "core/partition/chain_beam.hpp"
#include "core/partition/conflict_search.hpp"
#include "core/partition/local_search.hpp"
#include "core/partition/search.hpp"

namespace covey {
namespace {

/// A narrower bracket is left to the exact search.
constexpr double close_enough = 1.002;

/// With these, the beam search and the conflict search each take a small part of the effort.
constexpr std::uint64_t moves_per_chain = 8000;
constexpr std::uint64_t moves_per_visit = 50;

/// A run of local search gains little after this many moves, and a fresh start gains more.
constexpr std::uint64_t longest_run = 20'000;
constexpr std::uint64_t fewest_runs = 8;

/// Each step costs a conflict search and gains next to nothing, unless it ends in a proof.
constexpr int most_last_steps = 8;

class tightener {
public:
  tightener(const stage_index& index, const host_bound& bound, period_bracket bracket,
            std::uint64_t moves, instant deadline)
      : index_(index),
        bound_(bound),
        best_(std::move(bracket)),
        moves_(moves),
        deadline_(deadline),
        seed_(moves),
        run_moves_(std::clamp<std::uint64_t>(moves / fewest_runs, 1, longest_run)) {}

  period_bracket run() {
    bisect_chains();
    polish();
    restart(period_between(best_.least, best_.period));
    bisect_conflicts();
    while (moves_made_ < moves_ && open()) {
      polish();
      restart(best_.period / close_enough);
      restart(period_between(best_.least, best_.period));
    }
    try_to_prove();
    return best_;
  }

private:
  bool open() const { return best_.period > best_.least * close_enough && now() < deadline_; }

  bool offer(placement nodes) {
    const double period = nodes.empty() ? no_limit : valid_period(index_, nodes);
    if (period >= best_.period) return false;
    best_.nodes = std::move(nodes);
    best_.period = period;
    return true;
  }

  void bisect_chains() {
    const auto found = [&](double period) {
      return offer(beam_search_chain(index_, period, 1 + moves_ / moves_per_chain, deadline_));
    };
    if (!open() || !found(best_.period / close_enough)) return;
    for (double low = best_.least; open() && best_.period > low * close_enough;) {
      const double period = period_between(low, best_.period);
      if (!found(period)) low = period;
    }
  }

  bool search_from(const placement& start, double period) {
    moves_made_ += run_moves_;
    return offer(
        local_search(index_, start, {period, best_.least, run_moves_, ++seed_, deadline_}));
  }

  void polish() {
    if (open()) search_from(best_.nodes, best_.period / close_enough);
  }

  /// Local search seldom moves the heaviest group, since all its links would change at once. So it
  /// starts afresh with every layer on a node that the bound allows for that group.
  void restart(double period) {
    if (!open()) return;
    const auto layer = bound_.hardest_layers(period).front();
    for (std::size_t tried = 0; tried < index_.hosts.size(); ++tried) {
      const auto node = index_.hosts[next_host_++ % index_.hosts.size()];
      if (!bound_.may_host(node, layer, period)) continue;
      search_from(placement(index_.layers, node), period);
      return;
    }
  }

  conflict_outcome conflicts_at(double period) const {
    return search_conflicts(index_, period, moves_ / moves_per_visit, deadline_);
  }

  /// The relaxed placement for the shortest period has found a way across the few links that are
  /// fast enough, so local search goes on from it.
  void bisect_conflicts() {
    period_bracket relaxed;
    double high = best_.period;
    for (int give_ups = 0; give_ups < 2 && open() && high > best_.least * close_enough;) {
      const double period = period_between(best_.least, high);
      auto outcome = conflicts_at(period);
      (outcome.ruled_out ? best_.least : high) = period;
      if (!outcome.relaxed.empty()) {
        relaxed = {.period = period, .nodes = std::move(outcome.relaxed)};
      } else if (!outcome.ruled_out) {
        ++give_ups;
      }
    }
    if (open() && !relaxed.nodes.empty()) search_from(relaxed.nodes, relaxed.period);
  }

  /// A proof needs the very best placement, so it takes the last small steps to it.
  void try_to_prove() {
    for (int step = 0; step < most_last_steps && now() < deadline_; ++step) {
      const double period = best_.period * (1 - period_tolerance);
      const auto outcome =
          bound_.rules_out(period) ? conflict_outcome{.ruled_out = true} : conflicts_at(period);
      if (outcome.ruled_out) best_.least = best_.period;
      if (outcome.relaxed.empty() || open()) return;
      if (!search_from(best_.nodes, period) && !search_from(outcome.relaxed, period)) return;
    }
  }

  const stage_index& index_;
  const host_bound& bound_;
  period_bracket best_;
  std::uint64_t moves_;
  instant deadline_;
  std::uint64_t seed_;
  std::uint64_t run_moves_;
  std::uint64_t moves_made_ = 0;
  std::size_t next_host_ = 0;
};

}  // namespace

period_bracket tighten(const stage_index& index, const host_bound& bound, period_bracket bracket,
                       std::uint64_t moves, instant deadline) {
  return tightener(index, bound, std::move(bracket), moves, deadline).run();
}

}  // namespace covey
