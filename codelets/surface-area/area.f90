function surface_area(nv, nt, xyz, corner) result(area)
  implicit none
  integer, intent(in) :: nv, nt
  real(8), intent(in) :: xyz(3, nv)
  integer, intent(in) :: corner(3, nt)
  real(8) :: area
  real(8) :: a(3), b(3), nx, ny, nz
  integer :: t, d

  area = 0.0d0
  do t = 1, nt
    do d = 1, 3
      a(d) = xyz(d, corner(2, t)) - xyz(d, corner(1, t))
      b(d) = xyz(d, corner(3, t)) - xyz(d, corner(1, t))
    end do
    ! The cross product of two sides is twice as long as the triangle is large.
    nx = a(2) * b(3) - a(3) * b(2)
    ny = a(3) * b(1) - a(1) * b(3)
    nz = a(1) * b(2) - a(2) * b(1)
    area = area + 0.5d0 * sqrt(nx * nx + ny * ny + nz * nz)
  end do
end function surface_area
