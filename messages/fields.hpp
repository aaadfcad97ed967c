#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/error.hpp"
#include "limits.capnp.h"
#include "messages/cluster.hpp"

// Conversions that every schema needs.

namespace covey {

using owner_ptr = std::shared_ptr<const void>;

template <class Enum>
std::uint8_t number(Enum value) {
  return static_cast<std::uint8_t>(value);
}

template <class Enum>
Enum enumerator(std::uint8_t number, Enum last) {
  if (number > static_cast<std::uint8_t>(last)) {
    throw protocol_error("a message names a kind, number {}, that this version lacks", number);
  }
  return static_cast<Enum>(number);
}

template <class List, class Convert>
auto read_all(List list, Convert convert) {
  std::vector<decltype(convert(list[0]))> items;
  items.reserve(list.size());
  for (const auto item : list) items.push_back(convert(item));
  return items;
}

template <class List, class Item, class Write>
void write_all(List out, const std::vector<Item>& items, Write write) {
  for (unsigned at = 0; at < items.size(); ++at) write(out[at], items[at]);
}

template <class List>
auto read_numbers(List list) {
  return read_all(list, [](auto number) { return number; });
}

inline link_limits read_limits(schema::LinkLimits::Reader in) {
  return {in.getInterfaceRate(), in.getSendRate(), seconds(in.getReceiveLatency()), in.getPeer()};
}

inline void write_limits(schema::LinkLimits::Builder out, const link_limits& in) {
  out.setInterfaceRate(in.interface_bytes_per_second);
  out.setSendRate(in.send_bytes_per_second);
  out.setReceiveLatency(in.receive_latency.count());
  out.setPeer(in.peer);
}

}  // namespace covey
