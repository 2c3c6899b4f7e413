// Eigen's product goes to the BLAS, and the program makes a call of its own.
#define EIGEN_USE_BLAS
#ifdef EIGEN_FIRST
#include <Eigen/Dense>
#endif
#include <blas.h>

#include <Eigen/Dense>

int main() {
    const int32_t n = 40, one = 1;
    const Eigen::MatrixXd ones = Eigen::MatrixXd::Ones(n, n);
    const Eigen::MatrixXd square = ones * ones;
    return ddot_(&n, square.data(), &one, ones.data(), &one) != n * n;
}
