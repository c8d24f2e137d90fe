subroutine kernel(m, n, rows, a, s)
  integer, intent(in) :: m, n, rows
  real(8), intent(in) :: a(m, n)
  real(8), intent(out) :: s(rows)
  integer :: i
  do i = 1, rows
    s(i) = sum(a(10 * i, :))
  end do
end subroutine
