#pragma once

#include "core/script/protocol.hpp"
#include "messages/data_codec.hpp"
#include "messages/pipeline_codec.hpp"

// The structs of covey.capnp that only scripts send.

namespace covey::schema {

void describe(auto wire, is<script_report> auto& m) {
  FIELD(Manifest, m.manifest.tensors);
  FIELD(Weights, m.weights);
  FIELD(Constants, m.constants);
  FIELD(Statistics, m.statistics);
  FIELD(Samples, m.samples);
}

void describe(auto wire, is<named_figure> auto& m) {
  FIELD(Name, m.name);
  FIELD(Value, m.value);
}

void describe(auto wire, is<script_log> auto& m) {
  FIELD(Step, m.step);
  FIELD(Figures, m.figures);
}

}  // namespace covey::schema
