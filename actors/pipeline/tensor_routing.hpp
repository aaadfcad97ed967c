#pragma once

#include <vector>

#include "actors/shell.hpp"
#include "core/pipeline/feeder.hpp"

namespace covey {

/// A whole tensor, for an actor on this node.
struct tensor_arrival {
  labelled_tensor tensor;
  instant time;
};

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::tensor_arrival)

namespace covey {

using tensor_receiver = caf::typed_actor<caf::reacts_to<tensor_arrival>>;

/// Does nothing for the empty link of a station that has left.
inline void send(const link& to, pipeline_message content) {
  if (to) to.send(std::move(content));
}

/// `links` has the link to take for each node. What is for `self` goes to `here`.
inline tensor_sender make_tensor_sender(std::uint32_t self, std::vector<link> links,
                                        tensor_receiver here) {
  return [self, links = std::move(links), here = std::move(here)](std::uint32_t node,
                                                                  const labelled_tensor& tensor) {
    if (node == self) return caf::anon_send(here, tensor_arrival{tensor, now()});
    const auto& next = links[node < links.size() ? node : hub];
    for (auto& part : cut_into_parts(node, tensor)) send(next, std::move(part));
  };
}

}  // namespace covey
