#include "actors/net/link.hpp"

#include <caf/io/middleman.hpp>
#include <caf/io/system_messages.hpp>
#include <caf/send.hpp>

#include "actors/net/link_broker.hpp"
#include "actors/net/system_config.hpp"

namespace covey {
namespace {

constexpr std::chrono::seconds sweep_interval{1};

std::shared_ptr<link_meter> meter_for(int descriptor) {
  return std::make_shared<link_meter>(local_endpoint(descriptor), remote_endpoint(descriptor));
}

link dial_link(caf::actor_system& system, socket_handle connection, link_setup setup) {
  setup.meter = meter_for(connection.get());
  auto broker = system.middleman().spawn_broker(
      [descriptor = connection.release(), setup](caf::io::broker* self) {
        return serve_link(self, self->add_scribe(descriptor), setup);
      });
  return {std::move(broker), std::move(setup.meter)};
}

}  // namespace

link_policy& policy_of(const caf::actor_system& system) {
  return static_cast<const system_config&>(system.config()).links;
}

void link::send(message content) const {
  caf::anon_send(broker_, outgoing{std::move(content), now()});
}

void link::configure(const link_limits& limits, registry_ptr registry, std::size_t window) const {
  link_emulation emulation(limits, registry->interface);
  caf::anon_send(
      broker_, link_configuration{std::move(emulation), window, std::move(registry), limits.peer});
}

void link::close() const { caf::anon_send(broker_, link_alarm::close); }

link open_link(caf::actor_system& system, socket_handle connection, const link_owner& owner) {
  return dial_link(system, std::move(connection), {.owner = owner});
}

link open_link_to_coordinator(caf::actor_system& system, socket_handle connection,
                              const link_owner& owner, const link_owner& inspector) {
  return dial_link(system, std::move(connection),
                   {nullptr, owner, inspector, link_end::dials_coordinator});
}

void accept_links(caf::actor_system& system, socket_handle listener, const link_owner& owner,
                  const link_owner& inspector) {
  system.middleman().spawn_broker(
      [descriptor = listener.release(), owner, inspector](caf::io::broker* self) -> caf::behavior {
        self->add_doorman(descriptor);
        self->monitor(owner);
        self->set_down_handler([self](const caf::down_msg&) { self->quit(); });
        const auto pending =
            std::make_shared<pending_connections>(shut_down, policy_of(self->system()).warn);
        send_after(self, sweep_interval, heartbeat{});
        return {[self, owner, inspector, pending](const caf::io::new_connection_msg& arrived) {
                  const auto meter = meter_for(static_cast<int>(arrived.handle.id()));
                  self->fork(serve_link, arrived.handle,
                             link_setup{meter, owner, inspector, link_end::accepts, pending});
                },
                [self, pending](heartbeat beat) {
                  pending->advance(sweep_interval);
                  send_after(self, sweep_interval, beat);
                },
                [self](const caf::io::acceptor_closed_msg&) { self->quit(); }};
      });
}

}  // namespace covey
