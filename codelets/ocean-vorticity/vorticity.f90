! Potential vorticity at the south-west corner of each cell of a C grid.
subroutine vorticity(nx, ny, nz, dx, dy, coriolis, u, v, h, pv)
  implicit none
  integer, intent(in) :: nx, ny, nz
  double precision, intent(in) :: dx, dy, coriolis(ny)
  double precision, intent(in) :: u(nx, ny, nz), v(nx, ny, nz), h(nx, ny, nz)
  double precision, intent(inout) :: pv(nx, ny, nz)
  double precision :: zeta, depth
  integer :: i, j, k

  do i = 2, nx
    do j = 2, ny
      do k = 1, nz
        zeta = (v(i, j, k) - v(i-1, j, k)) / dx - (u(i, j, k) - u(i, j-1, k)) / dy
        depth = 0.25d0 * (h(i, j, k) + h(i-1, j, k) + h(i, j-1, k) + h(i-1, j-1, k))
        pv(i, j, k) = (coriolis(j) + zeta) / depth
      end do
    end do
  end do
end subroutine vorticity
