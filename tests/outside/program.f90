! Multiplies by a triangle, solves with it, and checks both against Fortran's own arithmetic.
program triangle
  implicit none
  integer, parameter :: n = 90
  double precision :: a(n, n), x(n, n), b(n, n)
  complex(kind(1d0)) :: z(2)
  complex(kind(1d0)), external :: zdotc
  real, external :: snrm2
  integer, external :: idamax, ferroblas_get_num_threads
  integer :: i

  call random_number(a)
  call random_number(x)
  do i = 1, n
    a(1:i - 1, i) = 0
    a(i, i) = n
  end do
  call ferroblas_set_num_threads(2)
  if (ferroblas_get_num_threads() /= 2) error stop 'threads'

  call dgemm('No transpose', 'no', n, n, n, 1d0, a, n, x, n, 0d0, b, n)
  if (.not. all(abs(b - matmul(a, x)) < 1d-11)) error stop 'dgemm'
  call dtrsm('Left', 'Lower', 'N', 'Non-unit', n, n, 1d0, a, n, b, n)
  if (.not. all(abs(b - x) < 1d-13)) error stop 'dtrsm'

  z = [(1d0, 2d0), (3d0, -4d0)]
  if (abs(zdotc(2, z, 1, z, -1) - (-10d0, 0d0)) > 0) error stop 'zdotc'
  if (abs(snrm2(2, [3.0, 4.0], 1) - 5) > 0) error stop 'snrm2'
  if (idamax(n, x, 1) /= maxloc(x(:, 1), 1)) error stop 'idamax'
  print '(a)', 'right'
end program
