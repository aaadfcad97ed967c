#pragma once

#include "core/score.hpp"
#include "core/train/setup.hpp"
#include "messages/codec.hpp"

// The structs of data.capnp and manifest.capnp.

namespace covey::schema {

void describe(auto wire, is<sample_shape> auto& m) {
  FIELD(Channels, m.channels);
  FIELD(Height, m.height);
  FIELD(Width, m.width);
}

void describe(auto wire, is<preprocessing> auto& m) {
  FIELD(Height, m.height);
  FIELD(Width, m.width);
  FIELD(Letterbox, m.letterbox);
  FIELD(Channels, m.channels);
  FIELD(Mean, m.mean);
  FIELD(Deviation, m.deviation);
}

void describe(auto wire, is<data_options> auto& m) {
  FLAGGED(Task, m.task);
  FIELD(Target, m.target);
  FIELD(Ignore, m.ignore);
  FIELD(Preparation, m.preparation);
  FIELD(Flip, m.augment.flip);
  FIELD(Crop, m.augment.crop);
  FIELD(Length, m.length);
  NULLABLE(Shape, m.shape);
  FIELD(Classes, m.classes);
  FIELD(Columns, m.columns);
  FIELD(ChannelsLast, m.channels_last);
}

void describe(auto wire, is<data_terms> auto& m) {
  FIELD(Options, m.options);
  FIELD(Preparation, m.preparation);
  FIELD(Outputs, m.outputs);
}

void describe(auto wire, is<class_score> auto& m) {
  FIELD(Correct, m.correct);
  FIELD(Samples, m.samples);
}

void describe(auto wire, is<manifest_tensor> auto& m) {
  FIELD(Name, m.name);
  FIELD(Shape, m.shape);
  FIELD(Type, m.type);
  check(wire, m.type != element_type::encoded, "a model's tensors must hold numbers");
  FIELD(Role, m.role);
  FIELD(Layer, m.layer);
  FIELD(Kind, m.kind);
  NULLABLE(Aliases, m.aliases);
  NULLABLE(Digest, m.digest);
}

}  // namespace covey::schema
