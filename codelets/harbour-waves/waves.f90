module waves
  implicit none

  integer, parameter :: wp = selected_real_kind(12)
  real(wp), parameter :: g = 9.81_wp

contains

  ! u(i, j) lies on the east face of cell (i, j), and v(i, j) on its north face. ratio is dt / dx.
  subroutine advance(nx, ny, steps, ratio, depth, eta, u, v)
    integer, intent(in) :: nx, ny, steps
    real(wp), intent(in) :: ratio, depth(nx, ny)
    real(wp), intent(inout) :: eta(nx, ny), u(nx, ny), v(nx, ny)
    integer :: step, i, j

    do step = 1, steps
      do i = 1, nx - 1
        do j = 1, ny - 1
          u(i, j) = u(i, j) - g * ratio * (eta(i+1, j) - eta(i, j))
          v(i, j) = v(i, j) - g * ratio * (eta(i, j+1) - eta(i, j))
        end do
      end do
      do i = 2, nx - 1
        do j = 2, ny - 1
          eta(i, j) = eta(i, j) - ratio * (depth(i, j) * u(i, j) - depth(i-1, j) * u(i-1, j) &
                                           + depth(i, j) * v(i, j) - depth(i, j-1) * v(i, j-1))
        end do
      end do
    end do
  end subroutine advance

end module waves
