#include "messages/data_codec.hpp"

#include "messages/fields.hpp"

namespace covey {
namespace {

void write_preparation(schema::Preparation::Builder out, const preprocessing& in) {
  out.setHeight(in.height);
  out.setWidth(in.width);
  out.setLetterbox(in.letterbox);
  out.setChannelsKind(number(in.channels));
  out.setMean(kj::arrayPtr(in.mean.data(), in.mean.size()));
  out.setDeviation(kj::arrayPtr(in.deviation.data(), in.deviation.size()));
}

preprocessing read_preparation(schema::Preparation::Reader in) {
  return {.height = in.getHeight(),
          .width = in.getWidth(),
          .letterbox = in.getLetterbox(),
          .channels = enumerator(in.getChannelsKind(), channel_order::grey),
          .mean = read_numbers(in.getMean()),
          .deviation = read_numbers(in.getDeviation())};
}

}  // namespace

void write_names(capnp::List<capnp::Text>::Builder out, const std::vector<std::string>& in) {
  for (unsigned at = 0; at < in.size(); ++at) out.set(at, {in[at].c_str(), in[at].size()});
}

void write_shape(schema::Shape::Builder out, sample_shape in) {
  out.setChannels(in.channels);
  out.setHeight(in.height);
  out.setWidth(in.width);
}

void write_options(schema::Options::Builder out, const data_options& in) {
  out.setHasTask(in.task.has_value());
  out.setTaskKind(number(in.task.value_or(task_kind{})));
  out.setTarget(in.target);
  write_names(out.initIgnore(in.ignore.size()), in.ignore);
  write_preparation(out.initPreparation(), in.preparation);
  out.setFlip(in.augment.flip);
  out.setCrop(in.augment.crop);
  out.setLength(in.length);
  if (in.shape) write_shape(out.initShape(), *in.shape);
  write_names(out.initClasses(in.classes.size()), in.classes);
  write_names(out.initColumns(in.columns.size()), in.columns);
}

void write_terms(schema::Terms::Builder out, const data_terms& in) {
  write_options(out.initOptions(), in.options);
  write_preparation(out.initPreparation(), in.preparation);
  out.setOutputs(in.outputs);
}

void write_scores(capnp::List<schema::ClassScore>::Builder out,
                  const std::vector<class_score>& in) {
  for (unsigned at = 0; at < in.size(); ++at) {
    out[at].setCorrect(in[at].correct);
    out[at].setSamples(in[at].samples);
  }
}

std::vector<std::string> read_names(capnp::List<capnp::Text>::Reader in) {
  return read_all(in,
                  [](capnp::Text::Reader name) { return std::string(name.begin(), name.end()); });
}

sample_shape read_shape(schema::Shape::Reader in) {
  return {in.getChannels(), in.getHeight(), in.getWidth()};
}

data_options read_options(schema::Options::Reader in) {
  data_options out;
  if (in.getHasTask()) out.task = enumerator(in.getTaskKind(), task_kind::next_token);
  out.target = in.getTarget().cStr();
  out.ignore = read_names(in.getIgnore());
  out.preparation = read_preparation(in.getPreparation());
  out.augment = {in.getFlip(), in.getCrop()};
  out.length = in.getLength();
  if (in.hasShape()) out.shape = read_shape(in.getShape());
  out.classes = read_names(in.getClasses());
  out.columns = read_names(in.getColumns());
  return out;
}

data_terms read_terms(schema::Terms::Reader in) {
  return {read_options(in.getOptions()), read_preparation(in.getPreparation()), in.getOutputs()};
}

std::vector<class_score> read_scores(capnp::List<schema::ClassScore>::Reader in) {
  return read_all(in, [](auto each) { return class_score{each.getCorrect(), each.getSamples()}; });
}

}  // namespace covey
