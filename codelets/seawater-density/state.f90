! The departure from 1026 kg/m3, with cabbeling and the thermobaric effect.
subroutine density_anomaly(nx, ny, nz, depth, temperature, salinity, rho)
  implicit none
  integer, intent(in) :: nx, ny, nz
  real, intent(in) :: depth(nz), temperature(nx, ny, nz), salinity(nx, ny, nz)
  real, intent(out) :: rho(nx, ny, nz)
  real, parameter :: alpha = 0.165, beta = 0.766, cabbeling = 0.03, thermobaric = 1.5e-4
  real :: t, s
  integer :: i, j, k

  do k = 1, nz
    do j = 1, ny
      do i = 1, nx
        t = temperature(i, j, k) - 10.0
        s = salinity(i, j, k) - 35.0
        rho(i, j, k) = beta * s - alpha * (1.0 + cabbeling * t + thermobaric * depth(k)) * t &
                       - 2.4e-3 * t * s
      end do
    end do
  end do
end subroutine density_anomaly
