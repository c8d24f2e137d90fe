subroutine kernel(n, a, b, c)
  integer, intent(in) :: n
  real(8), intent(inout) :: a(n), b(n), c(n)
  c = a + 1
  b = 3 * c
  c = a + b
  a = b + 3 * c
end subroutine
