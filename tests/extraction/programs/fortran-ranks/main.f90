module slab
  use mpi
  implicit none
  integer :: rank, error, status(MPI_STATUS_SIZE), n
  real(8), allocatable :: u(:, :), next(:, :)
contains
  subroutine exchange
    call MPI_Sendrecv(u(1, n), n, MPI_DOUBLE_PRECISION, 1 - rank, 0, &
                      u(1, 0), n, MPI_DOUBLE_PRECISION, 1 - rank, 0, MPI_COMM_WORLD, status, error)
  end subroutine

  subroutine sweep
    integer :: i, j
    do i = 1, n
      do j = 1, n
        next(i, j) = sqrt(u(i, j - 1) + u(i, j + 1) + u(i, j) + rank)
      end do
    end do
    u(:, 1:n) = next
  end subroutine
end module

subroutine residual(u, n, total)
  implicit none
  include 'mpif.h'
  integer :: n, i, j, error
  real(8) :: u(n, n), own, total
  own = 0
  do j = 1, n
    do i = 1, n
      own = own + log(1 + u(i, j))
    end do
  end do
  call MPI_Allreduce(own, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
end subroutine

program ranks
  use slab
  implicit none
  integer :: step
  real(8) :: total
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  n = 600
  allocate (u(n, 0:n + 1), next(n, n))
  do step = 1, 100
    if (mod(step, 5) == 1) u = step
    call exchange
    call sweep
    call residual(u(1, 1), n, total)
  end do
  if (rank == 0) print *, total
  call MPI_Finalize(error)
end program
