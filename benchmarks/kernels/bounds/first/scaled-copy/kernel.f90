subroutine kernel(n, x, y)
  integer, intent(in) :: n
  real, intent(in) :: x(n)
  real, intent(out) :: y(n)
  y = 0.5 * x
end subroutine
