#pragma once

#include "messages/cluster.hpp"
#include "messages/data_codec.hpp"
#include "messages/privacy_codec.hpp"

// The structs of covey.capnp with which a node joins a run, sets up and leaves.

namespace covey::schema {

void describe(auto wire, is<link_limits> auto& m) {
  FIELD(InterfaceRate, m.interface_bytes_per_second);
  FIELD(SendRate, m.send_bytes_per_second);
  FIELD(ReceiveLatency, m.receive_latency);
  FIELD(Peer, m.peer);
}

void describe(auto wire, is<hello> auto& m) {
  FIELD(Protocol, m.protocol);
  FIELD(Version, m.version);
  FIELD(Name, m.name);
  FIELD(Machine, m.machine);
  FIELD(HasData, m.has_data);
  FIELD(RunsScript, m.runs_script);
  FIELD(OnlyAsks, m.only_asks);
  FLAGGED(Rank, m.rank);
}

void describe(auto wire, is<optimizer_settings> auto& m) {
  FIELD(Kind, m.kind);
  FIELD(Rate, m.rate);
  FIELD(Momentum, m.momentum);
  FIELD(Beta1, m.beta1);
  FIELD(Beta2, m.beta2);
  FIELD(Epsilon, m.epsilon);
  FIELD(WeightDecay, m.weight_decay);
  FIELD(Schedule, m.schedule);
  FIELD(DecayEvery, m.decay_every);
  FIELD(DecayFactor, m.decay_factor);
  FIELD(TotalSteps, m.total_steps);
}

void describe(auto wire, is<training_settings> auto& m) {
  FIELD(Seed, m.seed);
  FIELD(Batch, m.batch);
  FIELD(Optimizer, m.optimizer);
  FIELD(Strategy, m.strategy);
  FIELD(Monitor, m.monitor);
  FIELD(ServerRate, m.server_rate);
  FIELD(Shards, m.shards);
  FIELD(Schedule, m.schedule);
  FIELD(Upload, m.compression.kind);
  FIELD(Download, m.download);
  FIELD(ConvolutionBin, m.compression.convolution_bin);
  FIELD(DenseBin, m.compression.dense_bin);
  FIELD(SentShare, m.compression.share);
  FIELD(AveragesGradients, m.averages_gradients);
  FIELD(Offline, m.offline);
  if (reader<decltype(wire)> || m.privacy.protects()) FIELD(Privacy, m.privacy);
  FIELD(OutlierRatio, m.outlier_ratio);
  check(wire, m.shards > 0, "a job needs a server");
}

void describe(auto wire, is<data_assignment> auto& m) {
  FIELD(Source, m.source);
  FIELD(HoldsOutTest, m.holds_out_test);
  FIELD(Split, m.split.kind);
  FIELD(SortedShare, m.split.share);
  FIELD(Label, m.split.label);
  FIELD(Alpha, m.split.alpha);
  FIELD(Seed, m.split.seed);
  FIELD(Share, m.share);
  FIELD(Shares, m.shares);
  FIELD(Test, m.test);
  FIELD(Options, m.options);
  FIELD(StableHoldout, m.stable_holdout);
}

void describe(auto wire, is<worker_assignment> auto& m) {
  FIELD(Name, m.name);
  FIELD(Rank, m.rank);
  FIELD(Settings, m.settings);
  FIELD(Data, m.data);
  FIELD(Threads, m.threads);
  FIELD(Slowdown, m.slowdown);
  FIELD(StateFolder, m.state_folder);
  FIELD(Run, m.run);
  FIELD(Restore, m.restore);
  FIELD(ToCoordinator, m.to_coordinator);
  FIELD(Workers, m.workers);
}

void describe(auto wire, is<shard_assignment> auto& m) {
  FIELD(Name, m.name);
  FIELD(Shard, m.shard);
  FIELD(Settings, m.settings);
  FIELD(ListenHost, m.listen_host);
  FIELD(ToCoordinator, m.to_coordinator);
  FIELD(ToWorkers, m.to_workers);
  FIELD(FirstRound, m.first_round);
  FIELD(Restores, m.restores);
  NULLABLE(Manifest, m.manifest.tensors);
}

void describe(auto wire, is<data_report> auto& m) {
  FIELD(Origin, m.origin);
  FIELD(Terms, m.terms);
  FIELD(Samples, m.samples);
  FIELD(Tests, m.tests);
  FIELD(ClassCounts, m.class_counts);
  FIELD(FreeMemory, m.free_memory);
  FIELD(HasBf16, m.has_bf16);
  NULLABLE(Warnings, m.warnings);
  NULLABLE(Table, m.table);
}

void describe(auto wire, is<model_assignment> auto& m) {
  FIELD(Name, m.model.name);
  FIELD(Input, m.model.input);
  FIELD(Classes, m.model.classes);
  FIELD(Hidden, m.model.hidden);
  FIELD(Task, m.model.task);
  FIELD(Freeze, m.model.freeze);
  FIELD(Initialise, m.model.initialise);
  FIELD(FreezeStatistics, m.model.freeze_statistics);
  FIELD(Precision, m.model.precision);
  NULLABLE(HeadRows, m.model.head_rows);
  FIELD(Terms, m.terms);
  FIELD(FileBytes, m.file_bytes);
  NULLABLE(FileSha256, m.file_sha256);
}

void describe(auto wire, is<worker_ready> auto& m) {
  FIELD(Samples, m.samples);
  FIELD(ModelHash, m.model_hash);
  FIELD(Step, m.step);
  FIELD(Restored, m.restored);
  FIELD(TrainedOffline, m.trained_offline);
  NULLABLE(Key, m.key);
}

void describe(auto wire, is<shard_address> auto& m) {
  FIELD(Host, m.host);
  FIELD(Port, m.port);
  FIELD(Limits, m.limits);
}

void describe(auto wire, is<run_start> auto& m) {
  FIELD(TotalSteps, m.total_steps);
  FIELD(Shards, m.shards);
  FIELD(Incarnation, m.incarnation);
}

void describe(auto wire, is<attach> auto& m) {
  FIELD(Rank, m.rank);
  FIELD(Incarnation, m.incarnation);
}

void describe(auto wire, is<failure> auto& m) {
  FIELD(Reason, m.reason);
  FIELD(BadInput, m.bad_input);
}

void describe(auto wire, is<stop_reply> auto& m) {
  FIELD(Step, m.step);
  FIELD(PeerBytes, m.peer_bytes);
  FIELD(PredictedStep, m.predicted_step);
  FIELD(PlanningTime, m.planning_time);
  FIELD(Steps, m.steps);
}

}  // namespace covey::schema
