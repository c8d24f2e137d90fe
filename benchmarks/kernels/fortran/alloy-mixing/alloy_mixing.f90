subroutine alloy_mixing(na, ne, c, r, delta, s)
  implicit none
  integer, intent(in) :: na, ne
  real(8), intent(in) :: c(na,ne), r(ne)
  real(8), intent(out) :: delta(na), s(na)
  real(8) :: x(ne), rbar
  integer :: a

  do a = 1, na
    x = c(a,:) / sum(c(a,:))   ! mole fractions
    rbar = dot_product(x, r)
    delta(a) = sqrt(sum(x * (1 - r/rbar)**2))
    s(a) = -sum(x * log(x + 1d-12))
  end do
end subroutine alloy_mixing
