#pragma once

#include <capnp/blob.h>

#include <concepts>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "core/error.hpp"
#include "core/units.hpp"
#include "messages/enum_codec.hpp"

// Each struct is described once, for both directions:
//
//   void describe(auto wire, is<attach> auto& m) {
//     FIELD(Rank, m.rank);
//   }
//
// If `wire` is a generated Reader this fills `m`, and if it is a Builder this writes `m`. The
// macros use those two names, and take a field's name as it stands in its accessors.

/// A number, enum, time, string, span of bytes, described struct, or a vector of numbers, strings,
/// structs or vectors.
#define FIELD(Name, value)                                       \
  copy_field(                                                    \
      wire, value, [](auto from) { return from.get##Name(); },   \
      [](auto to, const auto& scalar) { to.set##Name(scalar); }, \
      [](auto to, auto... size) { return to.init##Name(size...); })

/// A string, vector or optional struct whose pointer stays null while it is empty.
#define NULLABLE(Name, value) \
  if (reader<decltype(wire)> ? wire.has##Name() : !is_empty(value)) FIELD(Name, content_of(value))

/// An optional scalar, beside a Bool that is called `hasName`.
#define FLAGGED(Name, value)            \
  bool has##Name = (value).has_value(); \
  FIELD(Has##Name, has##Name);          \
  if (has##Name) FIELD(Name, content_of(value))

/// One member of a union, for the variant `m`. Returns if it is the one that is set. Where the
/// schema has no struct for `type`, a third argument names the one field that travels.
#define ALTERNATIVE(Name, type, ...) \
  if (auto* held = alternative<type>(m, wire.is##Name())) return FIELD(Name, (*held)__VA_ARGS__)

namespace covey::schema {

template <class Wire>
concept reader = requires {
  typename Wire::Reads;
};

template <class MaybeConst, class Type>
concept is = std::same_as<std::remove_const_t<MaybeConst>, Type>;

template <class T>
concept list = std::same_as<T, std::vector<typename T::value_type>>;

struct unknown_type : protocol_error {
  explicit unknown_type(unsigned number)
      : protocol_error("a message is of a type that this version lacks, number {}", number) {}
};

/// Refuses what was read unless it is `valid`. Does nothing while writing.
template <class Wire, class... Args>
void check(Wire /*wire*/, bool valid, fmt::format_string<const Args&...> text,
           const Args&... args) {
  if (reader<Wire> && !valid) throw protocol_error(text, args...);
}

inline kj::ArrayPtr<const capnp::word> words_of(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const capnp::word*>(bytes.data()), bytes.size() / sizeof(capnp::word)};
}

template <class Number>
requires std::is_arithmetic_v<Number> Number to_wire(Number value) { return value; }
template <class Empty>
requires std::is_empty_v<Empty> capnp::Void to_wire(Empty /*value*/) { return {}; }
inline double to_wire(seconds time) { return time.count(); }
inline double to_wire(instant time) { return time.time_since_epoch().count(); }
inline capnp::Text::Reader to_wire(const std::string& text) { return text.c_str(); }
inline capnp::Data::Reader to_wire(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const kj::byte*>(bytes.data()), bytes.size()};
}

// A string field ends at its first zero byte. A string in a list does not, since a text's classes
// are its characters.

template <class Wire, class T>
void read_value(Wire from, T& value) {
  if constexpr (std::is_enum_v<T>) {
    value = from_wire<T>(from);
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = from;
  } else if constexpr (is<T, seconds> || is<T, instant>) {
    value = T(seconds(from));
  } else if constexpr (is<T, std::string>) {
    value = from.cStr();
  } else if constexpr (is<Wire, capnp::Data::Reader>) {
    value = std::as_bytes(std::span(from.begin(), from.size()));
  } else if constexpr (is<T, std::vector<std::string>>) {
    for (const auto text : from) value.emplace_back(text.begin(), text.end());
  } else if constexpr (list<T>) {
    value.resize(from.size());
    for (unsigned at = 0; at < value.size(); ++at) read_value(from[at], value[at]);
  } else if constexpr (!is<Wire, capnp::Void>) {
    describe(from, value);
  }
}

template <class Wire, class T>
void write_list(Wire to, const std::vector<T>& items) {
  for (unsigned at = 0; at < items.size(); ++at) {
    if constexpr (std::is_arithmetic_v<T>) {
      to.set(at, items[at]);
    } else if constexpr (is<T, std::string>) {
      to.set(at, {items[at].c_str(), items[at].size()});
    } else if constexpr (list<T>) {
      write_list(to.init(at, items[at].size()), items[at]);
    } else {
      describe(to[at], items[at]);
    }
  }
}

template <class Wire, class T>
void copy_field(Wire wire, T& value, auto get, auto set, auto init) {
  if constexpr (reader<Wire>) {
    read_value(get(wire), value);
  } else if constexpr (list<std::remove_const_t<T>>) {
    write_list(init(wire, value.size()), value);
  } else if constexpr (requires { to_wire(value); }) {
    set(wire, to_wire(value));
  } else {
    describe(init(wire), value);
  }
}

bool is_empty(const auto& value) {
  if constexpr (requires { value.empty(); }) {
    return value.empty();
  } else {
    return !value;
  }
}

// What is being written is const, and what is being read is not.

template <class T>
auto& content_of(T& value) {
  if constexpr (requires { value.empty(); }) {
    return value;
  } else if constexpr (std::is_const_v<T>) {
    return *value;
  } else {
    return value.emplace();
  }
}

template <class Type, class Variant>
auto* alternative(Variant& value, bool is_on_wire) {
  if constexpr (!std::is_const_v<Variant>) {
    return is_on_wire ? &value.template emplace<Type>() : nullptr;
  } else {
    return std::get_if<Type>(&value);
  }
}

}  // namespace covey::schema
