#pragma once

#include <caf/io/broker.hpp>
#include <caf/send.hpp>

#include "actors/net/channel.hpp"
#include "actors/net/link.hpp"
#include "actors/net/pending_connections.hpp"

// The actor behind a `link`, and the messages that it gets from its handle and its timers.

namespace covey {

struct outgoing {
  message content;
  instant queued;
};

struct link_configuration {
  link_emulation emulation;
  std::size_t window = 0;
  registry_ptr registry;
  std::string peer;
};

/// A new timeout starts a new series, and heartbeats of earlier ones are ignored.
struct heartbeat {
  unsigned series = 0;
};

enum class link_alarm : std::uint8_t { departure, arrival, close };

struct link_setup {
  std::shared_ptr<link_meter> meter;
  link_owner owner;
  link_owner inspector;  ///< May be null.
  link_end end = link_end::dials;
  std::shared_ptr<pending_connections> pending;  ///< Null at the end that dialled.
};

/// Sends anonymously. CAF leaves a broker's mailbox open when it ends. A late message that named it
/// as the sender would stay there, and keep it alive for ever.
template <class Message>
void send_after(caf::io::broker* self, seconds delay, Message message) {
  caf::delayed_anon_send(caf::actor_cast<caf::actor>(self),
                         std::chrono::ceil<std::chrono::microseconds>(delay), message);
}

caf::behavior serve_link(caf::io::broker* self, caf::io::connection_handle connection,
                         const link_setup& setup);

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::outgoing)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::link_configuration)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::heartbeat)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::link_alarm)
