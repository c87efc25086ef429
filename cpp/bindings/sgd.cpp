#include "bindings/bind.hpp"
#include "sgd/engine.hpp"
#include "sgd/rows.hpp"

namespace matfac::bindings {

// Views each row of a contiguous matrix of Number as one Struct.
template <class Struct, class Number>
Span<Struct> as_structs(Dense<Number> matrix) {
  require(matrix.cols * sizeof(Number) == sizeof(Struct) && matrix.stride == matrix.cols,
          "an array has the wrong number of columns");
  return {reinterpret_cast<Struct*>(matrix.data), matrix.rows};
}

}  // namespace matfac::bindings

MATFAC_RECORD(matfac::sgd::Grid) {
  // A worker may hold its grid in read-only arrays; only fill_grid writes, to fresh ones.
  const auto entries =
      as_structs<const sgd::Entry>(field<Dense<const uint32_t>>(record, "entries"));
  const auto offsets = field<Span<const int64_t>>(record, "run_offsets");
  return {{const_cast<sgd::Entry*>(entries.data), entries.size},
          {const_cast<int64_t*>(offsets.data), offsets.size},
          field<Span<const int64_t>>(record, "tile_starts"),
          field<Span<const int64_t>>(record, "user_band_starts"),
          field<Span<const int64_t>>(record, "item_band_starts")};
}

MATFAC_RECORD(matfac::sgd::Placement) {
  return {field<Span<const int32_t>>(record, "rows"),
          field<Span<const int32_t>>(record, "user_codes"),
          field<Span<const int32_t>>(record, "item_order"),
          field<uint64_t>(record, "seed"),
          field<Index>(record, "held_one_in"),
          field<double>(record, "offset"),
          field<double>(record, "scale")};
}

MATFAC_RECORD(matfac::sgd::Rows) {
  return {field<Dense<float>>(record, "factors"),
          field<Span<float>>(record, "biases"),
          as_structs<const sgd::Rates>(field<Dense<const float>>(record, "rates")),
          field<Dense<float>>(record, "factor_sums"),
          field<Span<float>>(record, "bias_sums"),
          field<Dense<const float>>(record, "means"),
          field<Dense<float>>(record, "thresholds"),
          field<Span<const float>>(record, "shared_thresholds")};
}

MATFAC_RECORD(matfac::sgd::Pace) {
  return {field<float>(record, "step"),     field<float>(record, "bias_step"),
          field<float>(record, "reg"),      field<bool>(record, "l1"),
          field<float>(record, "bias_reg"), field<float>(record, "plain_bias_reg")};
}

MATFAC_RECORD(matfac::sgd::Rule) {
  return {field<std::string>(record, "loss"), field<float>(record, "offset"),
          field<bool>(record, "l1"),          field<float>(record, "least_factor"),
          field<float>(record, "least_bias"), field<Index>(record, "step_ratings"),
          field<bool>(record, "holds_out"),   field<bool>(record, "lock_free"),
          field<bool>(record, "damped")};
}

namespace matfac::bindings {
namespace {

const Register stratified_sgd([](py::module_& module) {
  using namespace sgd;
  module.attr("MAX_TILE_USERS") = kMaxTileUsers;
  def(module, "fill_grid", &fill_grid);
  def(module, "run_blocks",
      [](Grid grid, Rows users, Rows items, const Rule& rule, Dense<const int64_t> blocks,
         Dense<double> totals, int threads) {
        run_blocks(grid, users, items, rule, as_structs<const Block>(blocks),
                   as_structs<Totals>(totals), threads);
      });
  def(module, "draw_rows", &draw_rows);
  def(module, "fill_rates",
      [](Span<const float> counts, Span<const float> weights, Pace pace, Dense<float> rates,
         int threads) { fill_rates(counts, weights, pace, as_structs<Rates>(rates), threads); });
  def(module, "row_penalties", &row_penalties);
  def(module, "place_rows", &place_rows);
});

}  // namespace
}  // namespace matfac::bindings
