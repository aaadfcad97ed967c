#include "actors/net/link_broker.hpp"

#include <caf/io/system_messages.hpp>
#include <caf/send.hpp>

#include <algorithm>
#include <deque>
#include <utility>

#include "actors/net/framing.hpp"
#include "actors/net/heartbeat_timer.hpp"
#include "actors/net/receive_window.hpp"
#include "actors/net/send_buffer.hpp"
#include "core/error.hpp"

namespace covey {
namespace {

/// The receiver has finished with a bulk message of this size.
struct released {
  std::size_t bytes = 0;
};

}  // namespace
}  // namespace covey

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(covey::released)

namespace covey {
namespace {

/// For a handshake and a first message, however short the timeout is.
constexpr seconds min_pending_time{3};
constexpr std::size_t pending_read_bytes = 2 << 10;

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
        pending_(setup.pending),
        out_(std::bind_front(&link_state::send_now, this),
             std::bind_front(&link_state::send_later, this)),
        channel_(policy_of(self->system()), end_, [this](auto bytes) { put_on_wire(bytes); }) {
    tune_connection(descriptor);
    read_at_most(is_pending_ ? pending_read_bytes : max_chunk_bytes);
    self->ack_writes(connection_, true);
    self->monitor(owner_);
    if (is_pending_) {
      pending_->add(descriptor, std::max(channel_.timeout(), min_pending_time));
    } else {
      on(heartbeat{series_});
    }
  }

  void on(outgoing& out) {
    meter_->stamp(out.content, out.queued);
    if (auto* refused = std::get_if<refusal>(&out.content)) return refuse(refused->reason);
    writer_.queue(std::move(out.content), out.queued);
    send_chunks();
  }

  void on(link_configuration& settings) {
    emulation_ = std::move(settings.emulation);
    configured_ = now();
    spans_ = settings.registry->spans;
    if (!settings.peer.empty()) settings.registry->add_link(meter_, peer_ = settings.peer);
    meter_->forget_round_trips();
    send(ping{now().time_since_epoch()});
    grant(window_.widen(settings.window));
  }

  void on(released freed) { grant(window_.release(freed.bytes)); }

  void on(heartbeat beat) {
    if (beat.series != series_) return;
    const auto timeout = channel_.timeout();
    const auto due = heartbeats_.next(timeout);
    if (!due) return lose(fmt::format("it has been silent for {:g} s", timeout.count()));
    if (channel_.is_open()) {
      if (due->pings) send(ping{now().time_since_epoch()});
      if (!due->pings || paced_) channel_.send(keepalive, {});
    }
    out_.flush();
    send_after(self_, due->interval, beat);
  }

  void on(link_alarm which) {
    switch (which) {
      case link_alarm::departure:
        if (paced_) write(*std::exchange(paced_, std::nullopt));
        return send_chunks();
      case link_alarm::arrival:
        return guarded([&] { deliver_first(); });
      case link_alarm::close:
        return close();
    }
  }

  void on(const caf::io::new_data_msg& data) {
    if (closing_reason_) return;
    heartbeats_.note_received();
    meter_->count_received(data.buf.size());
    const auto on_chunk = [&](lane from, auto size, auto whole) {
      receive_chunk(from, size, std::move(whole));
    };
    guarded([&] {
      channel_.receive(
          std::as_bytes(std::span(data.buf)), [&] { on_open(); },
          [&](std::span<const std::byte> content) { reader_.feed(content, on_chunk); });
      if (is_pending_ && meter_->bytes() > pending_connections::max_bytes) {
        throw protocol_error("it did not introduce itself");
      }
    });
    out_.flush();
  }

  void on(const caf::io::data_transferred_msg& progress) {
    out_.note_written(progress.written);
    send_chunks();
    if (closing_reason_ && out_.queued() == 0 && !paced_) lose(*closing_reason_);
  }

  void on(const caf::io::connection_closed_msg&) {
    guarded([&] {
      while (!arriving_.empty()) deliver_first();
    });
    lose(closing_reason_.value_or("the connection was closed"));
  }

  void note_handled(instant began) const { meter_->note_handled(began, now(), writer_.waiting()); }

  void close() {
    if (std::exchange(closed_, true)) return;
    meter_->closed = true;
    if (self_->valid(connection_)) shut_down(descriptor_);
    if (is_pending_) pending_->remove(descriptor_);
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
    heartbeats_.restart();
    on(heartbeat{++series_});
  }

  /// A pending connection has no timer and only a small buffer, and is unknown to the owner.
  void end_pending() {
    is_pending_ = false;
    pending_->remove(descriptor_);
    read_at_most(max_chunk_bytes);
    on(heartbeat{series_});
  }

  /// A node's name must be its certificate's. The nodes that the coordinator starts itself use the
  /// coordinator's certificate, so that one may take any name.
  bool check_name(hello& greeting) {
    const auto& certified = channel_.certified_name();
    if (!certified || *certified == coordinator_name) return true;
    if (greeting.name.empty()) greeting.name = *certified;
    if (greeting.name == *certified) return true;
    const auto reason =
        fmt::format(R"(its certificate is for "{}", not for "{}")", *certified, greeting.name);
    warn(reason);
    refuse(reason);
    return false;
  }

  void warn(std::string_view reason) const {
    if (!pending_) return;
    pending_->warn(fmt::format("refused a connection from {}: {}", meter_->remote.host, reason));
  }

  void refuse(const std::string& reason) {
    closing_reason_ = "it was refused";
    send(refusal{reason});
  }

  void send(message content) {
    writer_.queue(std::move(content), now());
    send_chunks();
  }

  void grant(std::size_t bytes) {
    if (bytes > 0) send(credit{bytes});
  }

  void set_alarm(link_alarm which, instant when) { send_after(self_, when - now(), which); }

  /// Gives the socket one chunk at a time, since control cannot overtake what the socket holds.
  void send_chunks() {
    while (!closed_ && channel_.is_open() && !paced_ && out_.queued() < max_chunk_bytes) {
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
    out_.flush();
  }

  void write(const chunk& piece) { channel_.send(piece.header, piece.body); }

  void put_on_wire(send_buffer::bytes bytes) {
    if (closed_) return;
    meter_->count_sent(bytes.size());
    out_.put(bytes);
  }

  /// A closing link writes through the broker's queue, which reports when the bytes have left.
  std::size_t send_now(send_buffer::bytes first, send_buffer::bytes second) const {
    const bool direct = !closed_ && !closing_reason_ && self_->valid(connection_);
    return direct ? send_at_once(descriptor_, first, second) : 0;
  }

  void send_later(send_buffer::bytes bytes) const {
    if (closed_) return;
    self_->write(connection_, bytes.size(), bytes.data());
    self_->flush(connection_);
  }

  void receive_chunk(lane from, std::size_t size, std::optional<std::vector<std::byte>> whole) {
    const auto time = now();
    const auto due = emulation_.arrive(size, time);
    if (!whole || closing_reason_) return;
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
    // Bulk is read in place. If it is skipped, its credit returns when `owner` is dropped.
    std::shared_ptr<credited_bytes> owner;
    if (from == lane::bulk) {
      owner = std::make_shared<credited_bytes>();
      owner->bytes.swap(bytes);
      owner->link = self_->address();
    }
    auto content = decode(from, owner ? owner->bytes : bytes, owner);
    if (!content) return;
    if (auto span = meter_->note_message(*content, size, arrived)) record(std::move(*span));
    deliver(std::move(*content), size, arrived);
  }

  void record(timed_span span) const {
    if (!spans_) return;
    span.begin += emulation_.latency();
    span.end += emulation_.latency();
    span.peer = peer_;
    span.kind == span_kind::tensor ? spans_->trace(span) : spans_->keep(span);
  }

  /// The owner configures a link when it admits the peer. Any other peer's probe is the owner's to
  /// refuse.
  const gauge_part* probe_to_answer(const message& content) const {
    return spans_ ? std::get_if<gauge_part>(std::get_if<pipeline_message>(&content)) : nullptr;
  }

  bool is_for_inspector(const message& content) const {
    if (!inspector_) return false;
    const bool is_asked = is_pending_ || end_ == link_end::dials_coordinator;
    return is_asked ? std::holds_alternative<inspection_request>(content)
                    : std::holds_alternative<node_report>(content);
  }

  void deliver(message content, std::size_t bytes, instant arrived) {
    if (const auto* more = std::get_if<credit>(&content)) {
      writer_.add_credit(more->bytes);
      send_chunks();
    } else if (const auto* question = std::get_if<ping>(&content)) {
      meter_->note_peer_clock(instant(question->sent), arrived);
      send(pong{question->sent});
    } else if (const auto* answer = std::get_if<pong>(&content)) {
      if (const instant sent(answer->sent); sent >= configured_)
        meter_->note_round_trip(now() - sent);
    } else if (const auto* part = probe_to_answer(content)) {
      if (const auto reading = meter_->note_burst(*part, arrived)) send(pipeline_message(*reading));
    } else if (auto* greeting = std::get_if<hello>(&content); !greeting || check_name(*greeting)) {
      if (greeting) greeting->protocol = channel_.protocol();
      const auto& to = is_for_inspector(content) ? inspector_ : owner_;
      if (is_pending_) end_pending();
      caf::anon_send(to, received{handle(), std::move(content), bytes});
    }
  }

  template <class Action>
  void guarded(Action action) {
    try {
      action();
    } catch (const std::exception& error) {
      if (is_pending_) warn(error.what());
      refused_ = !channel_.is_open();
      closing_reason_ = error.what();
      out_.flush();
      if (!refused_ || out_.queued() == 0) lose(error.what());
    }
  }

  void lose(std::string reason) {
    if (!closed_ && !is_pending_)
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
  std::shared_ptr<pending_connections> pending_;  ///< Null at the end that dialled.
  link_emulation emulation_;
  std::shared_ptr<span_log> spans_;  ///< Null until the link is configured.
  std::string peer_;
  bool is_pending_ = pending_ != nullptr;
  bool refused_ = false;
  std::optional<std::string> closing_reason_;  ///< If set, it closes once its queue is empty.
  bool closed_ = false;

  frame_writer writer_;
  std::optional<chunk> paced_;
  send_buffer out_;

  frame_reader reader_;
  std::deque<arrival> arriving_;
  receive_window window_;

  heartbeat_timer heartbeats_;
  unsigned series_ = 0;
  instant configured_;

  channel channel_;  ///< Last, since its constructor writes.
};

template <class... Message>
caf::behavior timed_handlers(const std::shared_ptr<link_state>& state) {
  return {[state](Message& incoming) {
    const auto began = now();
    state->on(incoming);
    state->note_handled(began);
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
