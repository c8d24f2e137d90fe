module cross_sections
  use, intrinsic :: iso_fortran_env, only: rk => real64
  implicit none

contains

  ! Neutron p lies a fraction of the way from grid point bin(p) to the next.
  subroutine macroscopic(np, nn, ne, bin, fraction, density, sigma, total)
    integer, intent(in) :: np, nn, ne, bin(np)
    real(rk), intent(in) :: fraction(np), density(nn), sigma(nn, ne)
    real(rk), intent(out) :: total(np)
    real(rk) :: micro
    integer :: p, n

    do p = 1, np
      total(p) = 0.0_rk
      do n = 1, nn
        micro = (1.0_rk - fraction(p)) * sigma(n, bin(p)) + fraction(p) * sigma(n, bin(p) + 1)
        total(p) = total(p) + density(n) * micro
      end do
    end do
  end subroutine macroscopic

end module cross_sections
