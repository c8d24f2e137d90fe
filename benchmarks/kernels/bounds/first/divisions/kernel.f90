subroutine kernel(n, rounds, x, y)
  integer, intent(in) :: n, rounds
  real(8), intent(in) :: x(n)
  real(8), intent(inout) :: y(n)
  integer :: i, r
  do r = 1, rounds
    do i = 1, n
      y(i) = x(i) / (1 + y(i)) + 1 / (2 + x(i))
    end do
  end do
end subroutine
