subroutine kernel(n, m, place, table, y)
  integer, intent(in) :: n, m
  real(8), intent(in) :: place(m)
  real, intent(in) :: table(n)
  real, intent(out) :: y(m)
  y = 2 * table(1 + int(place * (n - 1)))
end subroutine
