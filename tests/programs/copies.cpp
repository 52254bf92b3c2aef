// Calls of deep_copy for which Kokkos reports more than moved, each once, and one plain copy:
//
//   whole = a        8,000 bytes
//   zeroed, filled   set to a value, without and with an execution space
//   a = a            through its mirror
//   column = matrix  100 of 10,000 doubles; Kokkos reports their span
//   square = square  a row onto a column that starts at the same address
//
// With an argument, "from view" is copied from a View that is labelled as Kokkos labels a value.
// An unlabelled reduction and an unlabelled reduction of two values follow.
#include "session.h"

using Vector = Kokkos::View<double*>;
using Matrix = Kokkos::View<double**, Kokkos::LayoutRight>;

namespace App {
struct Norm {
  Vector x;
  KOKKOS_FUNCTION void operator()(int i, double& sum) const { sum += x(i) * x(i); }
};

void moments(const Vector& x, const Matrix&, const Matrix&) {
  double first = 0, second = 0;
  auto add = KOKKOS_LAMBDA(int i, double& one, double& two) { one += x(i), two += x(i) * x(i); };
  Kokkos::parallel_reduce(x.size(), add, first, second);
}
}  // namespace App

int main(int argc, char** argv) {
  const bool has_namesake = argc > 1;
  Session session(argc, argv);
  Vector a("a", 1000), whole("whole", 1000), zeroed("zeroed", 1000), filled("filled", 1000), column("column", 100);
  Matrix matrix("matrix", 100, 100), square("square", 2, 2);

  Kokkos::deep_copy(whole, a);
  Kokkos::deep_copy(zeroed, 0.0);
  Kokkos::deep_copy(Kokkos::DefaultExecutionSpace(), filled, 1.5);
  Kokkos::deep_copy(Kokkos::create_mirror_view(a), a);
  Kokkos::deep_copy(column, Kokkos::subview(matrix, Kokkos::ALL, 3));
  Kokkos::deep_copy(Kokkos::subview(square, Kokkos::ALL, 0), Kokkos::subview(square, 0, Kokkos::ALL));
  if (has_namesake) Kokkos::deep_copy(Vector("from view", 1000), Vector("Scalar", 1000));

  double norm = 0;
  Kokkos::parallel_reduce(a.size(), App::Norm{a}, norm);
  App::moments(a, matrix, square);
}
