// matfac.solvers.rows.RowProblem and RowSolution, as the core's.
#pragma once

#include "bindings/bind.hpp"
#include "rows/problem.hpp"

namespace matfac::bindings {

template <class T>
RowProblem<T> read_problem(py::handle record) {
  using Values = Span<const T>;
  using Rows = Dense<const T>;
  return {field<Csr<T>>(record, "cells"),
          field<Rows>(record, "fixed"),
          field<Index>(record, "rank"),
          field<Values>(record, "penalties"),
          field<Values>(record, "column_penalties"),
          field<Values>(record, "weights"),
          field<Values>(record, "shifts"),
          field<Rows>(record, "means"),
          field<Rows>(record, "gram"),
          field<Span<const uint8_t>>(record, "active"),
          field<Values>(record, "gram_weights")};
}

template <class T>
RowSolution<T> read_solution(py::handle record) {
  return {field<Dense<T>>(record, "rows"), field<Span<double>>(record, "losses")};
}

}  // namespace matfac::bindings

MATFAC_RECORD(matfac::RowProblem<float>) { return read_problem<float>(record); }
MATFAC_RECORD(matfac::RowProblem<double>) { return read_problem<double>(record); }
MATFAC_RECORD(matfac::RowSolution<float>) { return read_solution<float>(record); }
MATFAC_RECORD(matfac::RowSolution<double>) { return read_solution<double>(record); }
