#pragma once

#include <caf/actor_system.hpp>
#include <caf/scheduler/abstract_coordinator.hpp>
#include <caf/send.hpp>
#include <caf/typed_event_based_actor.hpp>

#include <exception>

#include "actors/net/link.hpp"
#include "core/error.hpp"

// What all actors share.

namespace covey {

/// A message for the coordinator. An actor's parent is either the coordinator, or a node actor that
/// forwards it.
struct upward {
  message content;
};

using parent_actor = caf::typed_actor<caf::reacts_to<upward>>;

/// Calls `handler` with the message, and throws if it does not take that type.
template <class Variant, class Handler>
void dispatch(Variant& content, Handler handler) {
  std::visit(
      [&](auto& item) {
        if constexpr (requires { handler(item); }) {
          handler(item);
        } else {
          throw protocol_error("a message of type {} came to the wrong actor", content.index());
        }
      },
      content);
}

/// The same with the overloads of `role.on(from, ...)`.
template <class Role, class From, class Variant>
void dispatch(Role& role, From&& from, Variant& content) {
  dispatch(content,
           [&](auto& item) -> decltype(role.on(from, item)) { return role.on(from, item); });
}

/// Starts an actor on a thread of its own, except under a deterministic scheduler, which runs all.
template <class Function>
auto spawn_on_thread(caf::actor_system& system, const Function& body) {
  if (!system.scheduler().detaches_utility_actors()) return system.spawn(body);
  return system.spawn<caf::detached>(body);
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
