#include "actors/net/link_broker.hpp"

#include <caf/io/system_messages.hpp>
#include <caf/send.hpp>

#include <algorithm>
#include <deque>
#include <utility>

#include "actors/net/framing.hpp"
#include "actors/net/outlet.hpp"
#include "actors/net/pulse.hpp"
#include "actors/net/receive_window.hpp"
#include "actors/net/transfer_timer.hpp"
#include "actors/runtime.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

/// Somebody has finished with a bulk message of this size.
struct released {
  std::size_t bytes = 0;
};

}  // namespace
}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::released)

namespace covey {
namespace {

/// For a handshake and a greeting, however short the timeout is.
constexpr seconds least_time_for_strangers{3};
constexpr std::size_t read_bytes_for_strangers = 2 << 10;

/// The bytes of a bulk message. Dropping them returns their credit.
struct credited_bytes {
  std::vector<std::byte> bytes;
  caf::actor_addr link;

  ~credited_bytes() {
    if (const auto broker = caf::actor_cast<caf::actor>(link)) {
      caf::anon_send(broker, released{bytes.size()});
    }
  }
};

class link_state {
public:
  link_state(caf::io::broker* self, int descriptor, const link_setup& setup)
      : self_(self),
        descriptor_(descriptor),
        connection_(caf::io::connection_handle::from_int(descriptor)),
        meter_(setup.meter),
        owner_(setup.owner),
        inspector_(setup.inspector),
        end_(setup.end),
        room_(setup.room),
        outlet_(std::bind_front(&link_state::send_now, this),
                std::bind_front(&link_state::send_later, this)),
        channel_(policy_of(self->system()), end_, [this](auto bytes) { put_on_wire(bytes); }) {
    tune_connection(descriptor);
    read_at_most(stranger_ ? read_bytes_for_strangers : max_chunk_bytes);
    self->ack_writes(connection_, true);
    self->monitor(owner_);
    if (stranger_) {
      room_->enter(descriptor, std::max(channel_.timeout(), least_time_for_strangers));
    } else {
      on(heartbeat{series_});
    }
  }

  void on(outgoing& out) {
    timer_.stamp(out.content, out.queued);
    if (auto* refused = std::get_if<refusal>(&out.content)) return turn_away(refused->reason);
    writer_.queue(std::move(out.content), out.queued);
    pump();
  }

  void on(link_configuration& settings) {
    emulation_ = std::move(settings.emulation);
    configured_ = now();
    timer_.spans = settings.registry->spans;
    if (!settings.peer.empty()) settings.registry->add_link(meter_, timer_.peer = settings.peer);
    meter_->forget_round_trips();
    say(ping{now().time_since_epoch()});
    grant(window_.widen(settings.window));
  }

  void on(released freed) { grant(window_.release(freed.bytes)); }

  void on(heartbeat beat) {
    if (beat.series != series_) return;
    const auto timeout = channel_.timeout();
    const auto due = pulse_.next(timeout);
    if (!due) return lose(fmt::format("it has been silent for {:g} s", timeout.count()));
    if (channel_.is_open()) {
      if (due->pings) say(ping{now().time_since_epoch()});
      if (!due->pings || paced_) channel_.send(sign_of_life, {});
    }
    outlet_.flush();
    remind(self_, due->interval, beat);
  }

  void on(link_alarm which) {
    switch (which) {
      case link_alarm::departure:
        if (paced_) write(*std::exchange(paced_, std::nullopt));
        return pump();
      case link_alarm::arrival:
        return guarded([&] { deliver_first(); });
      case link_alarm::close:
        return close();
    }
  }

  void on(const caf::io::new_data_msg& data) {
    if (parting_) return;
    pulse_.hear();
    meter_->count_received(data.buf.size());
    const auto on_chunk = [&](lane from, auto size, auto whole) {
      admit(from, size, std::move(whole));
    };
    guarded([&] {
      channel_.receive(
          std::as_bytes(std::span(data.buf)), [&] { on_open(); },
          [&](std::span<const std::byte> content) { reader_.feed(content, on_chunk); });
      if (stranger_ && meter_->bytes() > waiting_room::max_bytes) {
        throw protocol_error("it did not introduce itself");
      }
    });
    outlet_.flush();
  }

  void on(const caf::io::data_transferred_msg& progress) {
    outlet_.note_written(progress.written);
    pump();
    if (parting_ && outlet_.queued() == 0 && !paced_) lose(*parting_);
  }

  void on(const caf::io::connection_closed_msg&) {
    guarded([&] {
      while (!arriving_.empty()) deliver_first();
    });
    lose(parting_.value_or("the connection was closed"));
  }

  void end_turn(instant began) const { meter_->note_turn(began, now(), writer_.waiting()); }

  void close() {
    if (std::exchange(closed_, true)) return;
    meter_->closed = true;
    if (self_->valid(connection_)) sever(descriptor_);
    if (stranger_) room_->leave(descriptor_);
    self_->demonitor(owner_.address());
    owner_ = inspector_ = nullptr;
    self_->quit();
  }

private:
  struct arrival {
    lane from;
    std::vector<std::byte> bytes;
    instant due;
  };

  link handle() const { return {caf::actor_cast<caf::actor>(self_), meter_}; }

  void read_at_most(std::size_t bytes) {
    self_->configure_read(connection_, caf::io::receive_policy::at_most(bytes));
  }

  void on_open() {
    meter_->protocol = channel_.protocol();
    if (end_ == link_end::accepts) return;
    if (end_ == link_end::dials_coordinator)
      policy_of(self_->system()).timeout = channel_.timeout();
    pulse_.restart();
    on(heartbeat{++series_});
  }

  /// Until now it had no timer and no buffer to speak of, and the owner knew nothing of it.
  void welcome() {
    stranger_ = false;
    room_->leave(descriptor_);
    read_at_most(max_chunk_bytes);
    on(heartbeat{series_});
  }

  /// A node is who its certificate says. The coordinator's serves all nodes that it starts itself.
  bool vouch_for(hello& greeting) {
    const auto& certified = channel_.certified_name();
    if (!certified || *certified == coordinator_name) return true;
    if (greeting.name.empty()) greeting.name = *certified;
    if (greeting.name == *certified) return true;
    const auto reason =
        fmt::format(R"(its certificate is for "{}", not for "{}")", *certified, greeting.name);
    warn(reason);
    turn_away(reason);
    return false;
  }

  void warn(std::string_view reason) const {
    if (!room_) return;
    room_->warn(fmt::format("refused a connection from {}: {}", meter_->remote.host, reason));
  }

  void turn_away(const std::string& reason) {
    parting_ = "it was refused";
    say(refusal{reason});
  }

  void say(message content) {
    writer_.queue(std::move(content), now());
    pump();
  }

  void grant(std::size_t bytes) {
    if (bytes > 0) say(credit{bytes});
  }

  void set_alarm(link_alarm which, instant when) { remind(self_, when - now(), which); }

  /// Hands the socket little at a time, since nothing can overtake what it has.
  void pump() {
    while (!closed_ && channel_.is_open() && !paced_ && outlet_.queued() < max_chunk_bytes) {
      const auto next = writer_.take(emulation_.chunk_bytes());
      if (!next) break;
      const auto time = now();
      if (const auto due = emulation_.depart(next->size(), next->queued, time); due > time) {
        paced_ = next;
        set_alarm(link_alarm::departure, due);
      } else {
        write(*next);
      }
    }
    outlet_.flush();
  }

  void write(const chunk& piece) { channel_.send(piece.header, piece.body); }

  void put_on_wire(outlet::bytes bytes) {
    if (closed_) return;
    meter_->count_sent(bytes.size());
    outlet_.put(bytes);
  }

  /// Last words take the slow way, which reports when they are out.
  std::size_t send_now(outlet::bytes first, outlet::bytes second) const {
    const bool may = !closed_ && !parting_ && self_->valid(connection_);
    return may ? send_at_once(descriptor_, first, second) : 0;
  }

  void send_later(outlet::bytes bytes) const {
    if (closed_) return;
    self_->write(connection_, bytes.size(), bytes.data());
    self_->flush(connection_);
  }

  void admit(lane from, std::size_t size, std::optional<std::vector<std::byte>> whole) {
    const auto time = now();
    const auto due = emulation_.arrive(size, time);
    if (!whole || parting_) return;
    if (from == lane::bulk) window_.hold(whole->size());
    arriving_.push_back({from, std::move(*whole), due});
    if (due > time || arriving_.size() > 1) {
      set_alarm(link_alarm::arrival, due);
    } else {
      deliver_first();
    }
  }

  void deliver_first() {
    auto [from, bytes, due] = std::move(arriving_.front());
    arriving_.pop_front();
    const auto arrived = due - emulation_.latency();
    const auto size = bytes.size();
    // Bulk is read in place. If it is skipped, its credit returns as `owner` goes.
    const auto owner = from == lane::bulk
                           ? std::make_shared<credited_bytes>(std::move(bytes), self_->address())
                           : nullptr;
    auto content = decode(from, owner ? owner->bytes : bytes, owner);
    if (!content) return;
    timer_.time(*content, size, arrived, emulation_.latency());
    deliver(std::move(*content), size, arrived);
  }

  bool is_for_inspector(const message& content) const {
    if (!inspector_) return false;
    const bool is_asked = stranger_ || end_ == link_end::dials_coordinator;
    return is_asked ? std::holds_alternative<inspection_request>(content)
                    : std::holds_alternative<node_report>(content);
  }

  void deliver(message content, std::size_t bytes, instant arrived) {
    if (const auto* more = std::get_if<credit>(&content)) {
      writer_.add_credit(more->bytes);
      pump();
    } else if (const auto* question = std::get_if<ping>(&content)) {
      meter_->note_peer_clock(instant(question->sent), arrived);
      say(pong{question->sent});
    } else if (const auto* answer = std::get_if<pong>(&content)) {
      if (const instant sent(answer->sent); sent >= configured_)
        meter_->note_round_trip(now() - sent);
    } else if (auto* greeting = std::get_if<hello>(&content); !greeting || vouch_for(*greeting)) {
      if (greeting) greeting->protocol = channel_.protocol();
      const auto& to = is_for_inspector(content) ? inspector_ : owner_;
      if (stranger_) welcome();
      caf::anon_send(to, received{handle(), std::move(content), bytes});
    }
  }

  template <class Action>
  void guarded(Action action) {
    try {
      action();
    } catch (const std::exception& error) {
      if (stranger_) warn(error.what());
      refused_ = !channel_.is_open();
      parting_ = error.what();
      outlet_.flush();
      if (!refused_ || outlet_.queued() == 0) lose(error.what());
    }
  }

  void lose(std::string reason) {
    if (!closed_ && !stranger_)
      caf::anon_send(owner_, link_lost{handle(), std::move(reason), refused_});
    close();
  }

  caf::io::broker* self_;
  int descriptor_;
  caf::io::connection_handle connection_;
  std::shared_ptr<link_meter> meter_;
  link_owner owner_;
  link_owner inspector_;
  link_end end_;
  std::shared_ptr<waiting_room> room_;  ///< Null at the end that dialled.
  link_emulation emulation_;
  transfer_timer timer_{meter_};
  bool stranger_ = room_ != nullptr;
  bool refused_ = false;
  std::optional<std::string> parting_;  ///< Why it ends as soon as its last words are out.
  bool closed_ = false;

  frame_writer writer_;
  std::optional<chunk> paced_;
  outlet outlet_;

  frame_reader reader_;
  std::deque<arrival> arriving_;
  receive_window window_;

  pulse pulse_;
  unsigned series_ = 0;
  instant configured_;

  channel channel_;  ///< Last, since it writes as it is made.
};

template <class... Mail>
caf::behavior timed_handlers(const std::shared_ptr<link_state>& state) {
  return {[state](Mail& mail) {
    const auto began = now();
    state->on(mail);
    state->end_turn(began);
  }...};
}

}  // namespace

caf::behavior serve_link(caf::io::broker* self, caf::io::connection_handle connection,
                         const link_setup& setup) {
  const auto state = std::make_shared<link_state>(self, static_cast<int>(connection.id()), setup);
  self->set_down_handler([state](const caf::down_msg&) { state->close(); });
  return timed_handlers<outgoing, link_configuration, released, heartbeat, link_alarm,
                        const caf::io::new_data_msg, const caf::io::data_transferred_msg,
                        const caf::io::connection_closed_msg>(state);
}

}  // namespace covey
