#pragma once

#include <caf/io/broker.hpp>
#include <caf/send.hpp>

#include "actors/net/channel.hpp"
#include "actors/net/link.hpp"
#include "actors/net/waiting_room.hpp"

// The actor behind a `link`, and what its handle and its timers tell it.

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

/// One from an earlier series was set under another timeout, and is ignored.
struct heartbeat {
  unsigned series = 0;
};

enum class link_alarm : std::uint8_t { departure, arrival, close };

struct link_setup {
  std::shared_ptr<link_meter> meter;
  link_owner owner;
  link_owner inspector;  ///< May be null.
  link_end end = link_end::dials;
  std::shared_ptr<waiting_room> room;  ///< Null at the end that dialled.
};

/// CAF leaves a broker's mailbox open when it ends. A late message that named it as the sender
/// would stay there, and keep it alive for ever.
template <class Message>
void remind(caf::io::broker* self, seconds delay, Message message) {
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
