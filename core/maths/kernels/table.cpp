// The one source that is compiled for each instruction set. `kernel_table` states the contracts.
//
// Kernels that use xtensor are `flatten`ed. Without that the compiler keeps an expression's
// operands in memory, and loads them again for every entry.

#include "core/maths/kernels/elementwise.hpp"
#include "core/maths/kernels/optimizers.hpp"
#include "core/maths/kernels/reductions.hpp"
#include "core/maths/kernels/selection.hpp"
#include "core/maths/kernels/signs.hpp"

extern "C" constinit const covey::kernel_table COVEY_KERNEL_TABLE{
    .name = COVEY_INSTRUCTION_SET,
    .subtract = covey::loops::subtract,
    .add_scaled = covey::loops::add_scaled,
    .scale = covey::loops::scale,
    .add_signed = covey::loops::add_signed,
    .norm_squared = covey::loops::norm_squared,
    .all_finite = covey::loops::all_finite,
    .measure_drift = covey::loops::measure_drift,
    .add_with_peaks = covey::loops::add_with_peaks,
    .select_reaching = covey::loops::select_reaching,
    .select_changed = covey::loops::select_changed,
    .count_changed = covey::loops::count_changed,
    .ranked_magnitude = covey::loops::ranked_magnitude,
    .sgd = covey::loops::sgd,
    .momentum = covey::loops::momentum,
    .adam = covey::loops::adam,
};
