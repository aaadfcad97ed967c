#pragma once

#include <memory>
#include <vector>

#include "core/sync/manifest.hpp"
#include "core/sync/settings.hpp"
#include "core/sync/worker/parameter_store.hpp"

namespace covey {

/// Weights that lie elsewhere, such as on a GPU, and pass through one staging buffer on the host, a
/// tensor at a time. `tensor` counts the manifest's trained tensors.
class staged_tensors {
public:
  virtual ~staged_tensors() = default;

  // Each of these fills the staging buffer.
  virtual void read_global(std::size_t tensor) = 0;
  virtual void read_update(std::size_t tensor) = 0;
  virtual void read_gradient(std::size_t tensor) = 0;

  /// Takes the global model from the buffer, and `with_weights` sets those to it. What it changes
  /// is the direction ξ from now on.
  virtual void write_global(std::size_t tensor, bool with_weights) = 0;
  virtual void write_gradient(std::size_t tensor) = 0;
  virtual void write_update(std::size_t tensor) = 0;
  virtual void add_correction(std::size_t tensor, float kept) = 0;
  virtual void drop_correction() = 0;

  virtual void roll_back() = 0;

  /// A round begins. With `reset`, ξ is zero.
  virtual void begin_monitoring(bool reset) = 0;
  /// The drift's squared norm, and its projection on the unit vector ξ.
  virtual std::pair<double, double> drift_sums() = 0;

  virtual std::vector<float> read_statistics() = 0;
  virtual void write_statistics(const std::vector<float>& values) = 0;
  virtual void commit_statistics(const std::vector<float>& committed,
                                 const std::vector<float>& own) = 0;
};

/// The store for such weights. The sketch monitor has the whole drift copied to the host.
class staged_store : public parameter_store {
public:
  /// `staging` has room for the largest tensor. It and `tensors` must outlive the store.
  staged_store(const training_settings& settings, const model_manifest& model,
               staged_tensors& tensors, std::span<float> staging);

  void apply(extent range, const packed_block& change) override;
  void apply_gradient(extent range, const packed_block& mean) override;
  std::span<const float> read_update(extent range) override;
  std::span<const float> read_gradient(extent range) override;
  void roll_back() override { tensors_.roll_back(); }
  void begin_monitoring(bool reset) override;
  void measure_drift(std::span<float> state) override;
  std::vector<float> read_statistics() override { return tensors_.read_statistics(); }
  void write_statistics(const std::vector<float>& values) override;
  void move_global(extent range, const packed_block& change, bool replaces) override;
  void write_update(extent range, std::span<const float> update) override;
  void add_correction(extent range, float kept, std::span<const float> change) override;
  void drop_correction() override { tensors_.drop_correction(); }
  void commit_statistics(const std::vector<float>& committed,
                         const std::vector<float>& own) override;
  state_arrays monitor_memory() override { return {}; }

private:
  /// Where a block lies in its tensor.
  struct place {
    std::size_t tensor = 0;
    std::span<float> staged;
    bool first = false;
    bool last = false;
  };

  place locate(extent range) const;

  training_settings settings_;
  staged_tensors& tensors_;
  std::span<float> staging_;
  std::vector<extent> extents_;
  bool monitoring_ = false;
  std::unique_ptr<monitor> sketch_;
  std::vector<float> drift_;  ///< For the sketch, as are the zeros that it is measured from.
  std::vector<float> origin_;
};

}  // namespace covey
