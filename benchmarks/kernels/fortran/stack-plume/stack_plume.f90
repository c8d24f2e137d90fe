subroutine stack_plume(nx, ny, ns, q, ys, c)
  implicit none
  integer :: nx, ny, ns, i, j, k
  double precision :: q(ns), ys(ns), c(nx,ny)
  c = 0d0
  do k = 1, ns
    do i = 1, nx
      do j = 1, ny
        c(i,j) = c(i,j) + q(k)/sigma(i)**2*exp(-0.5d0*((j - ny*ys(k))/sigma(i))**2)
      end do
    end do
  end do
contains
  double precision function sigma(cell)
    integer, intent(in) :: cell
    sigma = 30d0 + 0.3d0*dble(cell)**0.894d0
  end function
end subroutine
