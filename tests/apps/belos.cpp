// `belos [ROWS [ITERATIONS]]` solves a one-dimensional Poisson problem with Belos's conjugate gradients, on Tpetra over MPI.
#include <BelosPseudoBlockCGSolMgr.hpp>
#include <BelosTpetraAdapter.hpp>
#include <Tpetra_Core.hpp>
#include <Tpetra_CrsMatrix.hpp>
#include <cstdio>
#include <cstdlib>

using Teuchos::rcp;
using Teuchos::tuple;
using Vector = Tpetra::MultiVector<>;
using Operator = Tpetra::Operator<>;
using Index = Tpetra::Map<>::global_ordinal_type;

int main(int argc, char** argv) {
  Tpetra::ScopeGuard scope(&argc, &argv);
  const Index rows = argc > 1 ? std::atoi(argv[1]) : 400;
  const auto map = rcp(new Tpetra::Map<>(rows, 0, Tpetra::getDefaultComm()));
  const auto matrix = rcp(new Tpetra::CrsMatrix<>(map, 3));
  for (Index row = map->getMinGlobalIndex(); row <= map->getMaxGlobalIndex(); row++) {
    matrix->insertGlobalValues(row, tuple(row), tuple(2.0));
    if (row > 0) matrix->insertGlobalValues(row, tuple<Index>(row - 1), tuple(-1.0));
    if (row < rows - 1) matrix->insertGlobalValues(row, tuple<Index>(row + 1), tuple(-1.0));
  }
  matrix->fillComplete();

  const auto x = rcp(new Vector(map, 1)), b = rcp(new Vector(map, 1));
  b->putScalar(1);
  const auto problem = rcp(new Belos::LinearProblem<double, Vector, Operator>(matrix, x, b));
  problem->setProblem();
  const auto settings = Teuchos::parameterList();
  if (argc > 2) settings->set("Maximum Iterations", std::atoi(argv[2]));
  Belos::PseudoBlockCGSolMgr<double, Vector, Operator> solver(problem, settings);
  if (solver.solve() != Belos::Converged) return argc > 2 ? 0 : 1;
  if (map->getComm()->getRank() == 0) std::printf("converged in %d iterations\n", solver.getNumIters());
}
