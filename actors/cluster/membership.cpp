#include "actors/cluster/membership.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "actors/runtime.hpp"

namespace covey {
namespace {

/// Any node may follow a lost one, however that was launched.
bool is_open(const cluster_node* place) {
  return !place->connection && !place->reserved &&
         (place->spec.launch == launch_kind::join || place->was_taken);
}

std::variant<cluster_node*, refusal> choose_place(const std::vector<cluster_node*>& places,
                                                  const std::string& name) {
  auto found = std::ranges::find_if(places, [&](auto* place) { return place->spec.name == name; });
  if (found != places.end() && ((*found)->connection || (*found)->reserved)) {
    return refusal{fmt::format("\"{}\" has joined already", name)};
  }
  if (found == places.end()) {
    found = std::ranges::find_if(places, [&](auto* place) {
      return is_open(place) && (name.empty() || !place->spec.named);
    });
  }
  if (found != places.end()) return *found;

  std::vector<std::string> wanted;
  for (const auto* place : places) {
    if (is_open(place)) wanted.push_back(place->spec.name);
  }
  if (wanted.empty()) return refusal{"the job has no free place"};
  return refusal{fmt::format("the job has no node \"{}\"; it is waiting for {}", name,
                             fmt::join(wanted, ", "))};
}

}  // namespace

std::string names_of(const std::vector<cluster_node*>& nodes) {
  constexpr std::size_t most = 5;
  std::string text;
  for (const auto* node : std::span(nodes).first(std::min(nodes.size(), most)))
    text += fmt::format("{}\"{}\"", text.empty() ? "" : ", ", node->spec.name);
  return nodes.size() > most ? fmt::format("{} and {} more", text, nodes.size() - most) : text;
}

std::uint64_t random_id() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1)(source);
}

membership::membership(const topology& cluster, std::uint32_t first_index)
    : first_index_(first_index), machine_(machine_identity()) {
  for (const auto& spec : cluster.nodes) {
    if (spec.role == node_role::worker) {
      add_worker(spec.name).spec = spec;
    } else {
      shards_.push_back({{}, spec, static_cast<std::uint32_t>(shards_.size() + 1)});
    }
  }
}

cluster_node& membership::add_worker(const std::string& name) {
  const auto index = static_cast<std::uint32_t>(first_index_ + workers_.size());
  const node_spec spec{.name = name.empty() ? fmt::format("newcomer-{}", index + 1) : name,
                       .launch = launch_kind::join};
  return workers_.emplace_back(cluster_node{{}, spec, index});
}

std::variant<cluster_node*, refusal> membership::admit(const link& from, const hello& introduction,
                                                       const join_rules& rules) {
  const auto& name = introduction.name;
  if (introduction.protocol < rules.protocol) {
    return refusal{
        fmt::format("the node is covey {} (protocol {}), and this job needs protocol {}, as in the "
                    "coordinator's covey {}, since {}; upgrade the node",
                    introduction.version, introduction.protocol, rules.protocol, COVEY_VERSION,
                    rules.protocol_reason)};
  }
  if ((introduction.runs_script || introduction.only_asks) && !rules.scripts) {
    return refusal{R"(the job does not train a script; give it model.source = "script")"};
  }
  auto places = all();
  std::erase_if(places, [&](auto* place) {
    return rules.scripts && place->is_worker() != introduction.runs_script;
  });
  std::ranges::stable_sort(places, {}, [&](auto* place) {
    return std::pair(introduction.rank != place->index, place->offers);
  });
  auto choice = choose_place(places, name);
  const auto* listed = std::get_if<cluster_node*>(&choice);
  if (listed == nullptr && rules.scripts && !introduction.runs_script) {
    return refusal{"the job's workers are scripts; put the command that runs yours after --"};
  }
  const bool known = name == coordinator_name || std::ranges::any_of(all(), [&](auto* each) {
                       return each->spec.name == name;
                     });
  const bool newcomer = rules.takes_newcomers &&
                        (introduction.has_data || !rules.newcomers_need_data) && !known &&
                        workers_.size() < max_workers;
  if (listed == nullptr && !newcomer) return choice;
  if (rules.check) {
    const auto objection = rules.check(listed != nullptr ? **listed : cluster_node{}, introduction);
    if (objection) return refusal{*objection};
  }
  auto& place = listed != nullptr ? **listed : add_worker(name);
  if (introduction.only_asks) {
    ++place.offers;
    if (listed != nullptr) return &place;
    next_newcomer_ = std::move(place);
    next_newcomer_.spec.name = name;
    workers_.pop_back();
    return &next_newcomer_;
  }
  place.connection = from;
  place.introduction = introduction;
  place.on_this_machine = !machine_.empty() && introduction.machine == machine_;
  place.was_taken = true;
  return by_link_[from] = &place;
}

void membership::release(cluster_node& node, const std::optional<refusal>& reason) {
  if (!node.connection) return;
  reason ? node.connection.send(*reason) : node.connection.close();
  closed_bytes_ += node.connection.meter().bytes() + node.reply.peer_bytes;
  by_link_.erase(node.connection);
  static_cast<node_connection&>(node) = {};
}

cluster_node* membership::find(const link& from) const {
  const auto found = by_link_.find(from);
  return found == by_link_.end() ? nullptr : found->second;
}

std::vector<cluster_node*> membership::all() {
  std::vector<cluster_node*> places;
  for (auto* group : {&workers_, &shards_}) {
    for (auto& place : *group) places.push_back(&place);
  }
  return places;
}

std::vector<cluster_node*> membership::connected() {
  auto places = all();
  std::erase_if(places, [](auto* place) { return !place->connection; });
  return places;
}

std::vector<cluster_node*> membership::absent() {
  auto places = all();
  std::erase_if(places, [](auto* place) { return place->connection || place->reserved; });
  return places;
}

std::uint64_t membership::wire_bytes() const {
  auto bytes = closed_bytes_;
  for (const auto& [connection, place] : by_link_) bytes += connection.meter().bytes();
  return bytes;
}

}  // namespace covey
