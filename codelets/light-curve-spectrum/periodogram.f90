subroutine periodogram(nt, nf, time, flux, frequency, power) bind(C, name="periodogram")
  use, intrinsic :: iso_c_binding, only: c_int, c_double
  implicit none
  integer(c_int), value :: nt, nf
  real(c_double), intent(in) :: time(nt), flux(nt), frequency(nf)
  real(c_double), intent(out) :: power(nf)

  real(c_double), parameter :: two_pi = 8 * atan(1.0_c_double)
  real(c_double) :: phase, re, im
  integer :: f, t

  do f = 1, nf
    re = 0
    im = 0
    do t = 1, nt
      phase = two_pi * frequency(f) * time(t)
      re = re + flux(t) * cos(phase)
      im = im + flux(t) * sin(phase)
    end do
    power(f) = (re**2 + im**2) / nt
  end do
end subroutine periodogram
