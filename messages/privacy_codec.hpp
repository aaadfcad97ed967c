#pragma once

#include "core/privacy/protocol.hpp"
#include "core/privacy/settings.hpp"
#include "messages/codec.hpp"

// The structs of privacy.capnp.

namespace covey::schema {

void describe(auto wire, is<privacy_settings> auto& m) {
  FIELD(Secure, m.secure);
  FIELD(MinWorkers, m.min_workers);
  FIELD(SharedCode, m.shared_code);
  FIELD(Clip, m.clip);
  FIELD(Noise, m.noise);
  FIELD(Epsilon, m.epsilon);
  FIELD(Delta, m.delta);
}

void describe(auto wire, is<masking_key> auto& m) {
  FIELD(Key, m.key);
  NULLABLE(Certificate, m.certificate);
  NULLABLE(Signature, m.signature);
}

void describe(auto wire, is<sum_code> auto& m) {
  FIELD(Bits, m.bits);
  FIELD(Stride, m.stride);
  FIELD(Phase, m.phase);
  check(wire, m.is_valid(), "there is no code of {} bits with a stride of {}", m.bits, m.stride);
}

void describe(auto wire, is<masking_plan> auto& m) {
  FIELD(Ranks, m.ranks);
  FIELD(Samples, m.samples);
  NULLABLE(Keys, m.keys);
  FIELD(Code, m.code);
  FIELD(Ranges, m.ranges);
  FIELD(Repeated, m.repeated);
}

void describe(auto wire, is<unmasking> auto& m) {
  FIELD(Seeds, m.seeds);
  FIELD(Ranges, m.ranges);
}

}  // namespace covey::schema
