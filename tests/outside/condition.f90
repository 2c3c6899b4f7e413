! Uses a solver that ferroblas has, and then a routine that only LAPACK has.
program condition
  implicit none
  double precision :: a(2, 2), work(8), reciprocal
  integer :: pivots(2), integers(2), info

  a = reshape([0d0, 4d0, 1d0, 0d0], [2, 2])
  call dgetrf(2, 2, a, 2, pivots, info)
  if (info /= 0) error stop 'dgetrf'
  call dgecon('1', 2, a, 2, 4d0, reciprocal, work, integers, info)
  if (abs(reciprocal - 0.25d0) > 1d-15) error stop 'dgecon'
  print '(a)', 'right'
end program
