#pragma once

#include <caf/actor.hpp>
#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/typed_actor.hpp>

#include <memory>
#include <string>

#include "actors/net/node_registry.hpp"
#include "actors/net/socket.hpp"
#include "messages/message.hpp"

namespace covey {

/// A handle to a link actor: one TCP connection, with its TLS, chunking, credits, heartbeats, byte
/// counts and emulation. Any thread may call it; nothing blocks, and a closed link ignores calls.
class link {
public:
  link() = default;
  link(caf::actor broker, std::shared_ptr<const link_meter> meter)
      : broker_(std::move(broker)), meter_(std::move(meter)) {}

  /// Messages of one lane arrive in the order in which they were sent. A `refusal` ends the link.
  void send(message content) const;

  /// Call this when the peer is admitted. From then on the link reports to `registry`, emulates
  /// `limits`, answers bandwidth probes, and lets the peer have `window` bytes of bulk outstanding.
  void configure(const link_limits& limits, registry_ptr registry, std::size_t window) const;

  /// Drops whatever is still queued, and does not notify the owner.
  void close() const;

  /// The version that the two ends agreed on. It is zero until the link opens, which is before the
  /// owner gets any message from it.
  std::uint32_t protocol() const { return meter_->protocol; }

  const link_meter& meter() const { return *meter_; }
  explicit operator bool() const { return meter_ != nullptr; }
  bool operator==(const link& other) const { return meter_ == other.meter_; }
  bool operator<(const link& other) const { return meter_ < other.meter_; }

private:
  caf::actor broker_;
  std::shared_ptr<const link_meter> meter_;
};

struct received {
  link from;
  message content;
  std::size_t bytes = 0;  ///< As it was encoded.
};

/// The peer closed the connection, timed out, or broke the protocol.
struct link_lost {
  link from;
  std::string reason;
  bool refused = false;  ///< It never opened, as the two ends disagree on TLS, trust or version.
};

/// The actor that gets a link's messages.
using link_owner = caf::typed_actor<caf::reacts_to<received>, caf::reacts_to<link_lost>>;

/// Links and listeners end with their owner, and follow the `link_policy` of their runtime. The end
/// that dials must soon send a small control message, or the other end closes it.
link open_link(caf::actor_system& system, socket_handle connection, const link_owner& owner);

/// With TLS the peer must hold the coordinator's certificate. Its timeout becomes this runtime's.
/// An `inspection_request` goes to `inspector`, if there is one.
link open_link_to_coordinator(caf::actor_system& system, socket_handle connection,
                              const link_owner& owner, const link_owner& inspector = {});

/// Opens a link for each connection. The owner learns of it from its first message, and should
/// close it if it does not expect that. With TLS, the name in a `hello` is a certified one. An
/// `inspector` gets a first message that is an `inspection_request`, and later ones that are
/// `node_report`s.
void accept_links(caf::actor_system& system, socket_handle listener, const link_owner& owner,
                  const link_owner& inspector = {});

}  // namespace covey

// These never leave the process: only Cap'n Proto bytes do.
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::received)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::link_lost)
