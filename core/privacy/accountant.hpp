#pragma once

// Gaussian mechanisms compose exactly (Dong, Roth and Su, 2019): releases with noise multipliers z
// are together one release with μ² = Σ 1/z². So that sum is all that has to be remembered, and it
// is called the spending.

namespace covey {

/// Of one release. Infinite without noise.
inline double spending_for(double noise) { return 1 / (noise * noise); }

/// The least ε for which that spending is (ε, δ)-private.
double epsilon_of(double spending, double delta);
/// The most spending that is (ε, δ)-private. Infinite for an ε of zero, which stands for no limit.
double budget_for(double epsilon, double delta);

/// Forgives the rounding of a budget that was divided among rounds.
inline bool is_within(double spending, double budget) { return spending <= budget * (1 + 1e-9); }

}  // namespace covey
