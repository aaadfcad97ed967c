#pragma once

#include "core/maths/kernels.hpp"

// The entries of `kernel_table`, which states their contracts. Each instruction set has a copy of
// its own, which nothing outside this folder can link to.

namespace covey::loops {

void subtract(const float* a, const float* b, float* out, std::size_t size);
void add_scaled(float* y, float a, const float* x, std::size_t size);
void sgd(const sgd_factors& factors, float* parameters, const float* gradients, std::size_t size);

void add_signed(float* y, const float* x, const sign_words& signs);

double norm_squared(const float* x, std::size_t size);
bool all_finite(const float* x, std::size_t size);
drift_sums measure_drift(const float* a, const float* b, const float* direction, std::size_t size);

void add_with_peaks(const float* a, const float* b, float* sum, std::size_t size, std::size_t bin,
                    float* peaks);
std::size_t select_reaching(const float* x, const float* boost, std::size_t size, std::size_t bin,
                            const float* bars, std::uint32_t* positions);
std::size_t select_changed(const float* a, const float* b, std::size_t size,
                           std::uint32_t* positions);
std::size_t count_changed(const float* a, const float* b, std::size_t size);
float ranked_magnitude(const float* x, std::size_t size, std::size_t rank);

void momentum(const sgd_factors& factors, float* parameters, const float* gradients,
              float* velocity, std::size_t size);
void adam(const adam_factors& factors, float* parameters, const float* gradients, float* first,
          float* second, std::size_t size);

}  // namespace covey::loops
