#pragma once

#include <caf/actor_system.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <exception>

#include "actors/net/link.hpp"
#include "core/error.hpp"

// What the shells of all actors share.

namespace covey {

/// Something that an actor has to say to the coordinator. Its node sends it on, unless it is the
/// coordinator's own.
struct upward {
  message content;
};

using parent_actor = caf::typed_actor<caf::reacts_to<upward>>;

inline failure failure_of(const std::exception& error) {
  return {error.what(), dynamic_cast<const input_error*>(&error) != nullptr};
}

/// Calls the overload of `role.on(from, ...)` that takes the message, and throws if there is none.
template <class Role, class From, class Variant>
void dispatch(Role& role, From&& from, Variant& content) {
  std::visit(
      [&](auto& item) {
        if constexpr (requires { role.on(from, item); }) {
          role.on(from, item);
        } else {
          throw protocol_error("a message of type {} came to the wrong actor", content.index());
        }
      },
      content);
}

/// Runs a handler, and reports to `parent` if it throws.
template <class Handler>
void reporting_to(const parent_actor& parent, Handler handler) {
  try {
    handler();
  } catch (const std::exception& error) {
    caf::anon_send(parent, upward{failure_of(error)});
  }
}

/// A behaviour that passes each kind of `Mail` to `handler`, and counts that on the gauge.
template <class... Mail, class Self, class Handler>
typename Self::behavior_type gauged(Self* self, const std::shared_ptr<actor_gauge>& gauge,
                                    const Handler& handler) {
  return {[self, gauge, handler](Mail& mail) {
    std::size_t bytes = 0;
    if constexpr (std::is_same_v<Mail, received>) bytes = mail.bytes;
    const actor_gauge::turn turn(*gauge, self->mailbox().size(), bytes);
    handler(mail);
  }...};
}

}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::upward)
