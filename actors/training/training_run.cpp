#include "actors/training/training_run.hpp"

#include <algorithm>

namespace covey {

bool training_job::may_forgo_data() const {
  return default_data && std::ranges::all_of(cluster.nodes, [](const node_spec& node) {
           return node.role != node_role::worker || node.launch == launch_kind::join;
         });
}

data_assignment training_job::own_data_of(const node_spec& node) const {
  auto own = data;
  own.source = node.data;
  own.test = node.test;
  own.holds_out_test = data.test.empty() && (data.source.empty() || default_data);
  own.split.kind = split_kind::iid;
  return own;
}

}  // namespace covey
