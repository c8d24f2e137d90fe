! The wind blows toward larger i. The fluxes at i = 1 and along both sides are given.
subroutine carry_snow(nx, ny, erosion, trapping, flux)
  implicit none
  integer, intent(in) :: nx, ny
  real, intent(in) :: erosion(nx, ny), trapping(nx, ny)
  real, intent(inout) :: flux(nx, ny)
  real :: arriving
  integer :: i, j

  do i = 2, nx
    do j = 2, ny - 1
      arriving = 0.6 * flux(i-1, j) + 0.2 * (flux(i-1, j-1) + flux(i-1, j+1))
      flux(i, j) = (1.0 - trapping(i, j)) * arriving + erosion(i, j)
    end do
  end do
end subroutine carry_snow
